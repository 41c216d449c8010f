#!/bin/sh
# Take in new readings, forecast, and publish www/. Exits 3 on a new watch or warning.
set -eu
. "$(dirname "$0")/settings.sh"
mkdir -p incoming accepted refused published

if [ -e stations.csv ]; then
    pmtools fetch observations stations.csv --update archive/ || failed $?
    [ -z "$GUIDANCE" ] || pmtools fetch guidance stations.csv --update "$GUIDANCE/" || failed $?
fi
for feed in incoming/*; do
    case $feed in *.part | *.tmp) continue ;; esac
    [ -f "$feed" ] || continue
    if pmtools etl "$feed" --zone "$ZONE" --update archive/; then mv "$feed" accepted/; else failed $?; mv "$feed" refused/; fi
done

stamp=$(echo "${NOW:-$(date +%Y-%m-%dT%H:%M)}" | tr -d ': ')
forecasts=
for name in $models; do
    # Until a model has passed its test, the pretrained one stands in. It knows only PM2.5 and PM10.
    if [ -e "$name.model" ]; then model="$name.model ${GUIDANCE:+--guidance $GUIDANCE}"; else model="pretrained $(task "$name")"; fi
    pmtools predict $model archive/ --latest ${NOW:+--now "$NOW"} ${SKIP:+--skip "$SKIP"} -o "$name.csv" &&
        cp "$name.csv" "published/$name-$stamp.csv" || failed $?
    [ ! -e "$name.csv" ] || forecasts="$forecasts $name.csv"
done
[ -z "$forecasts" ] || pmtools bulletin $forecasts --observations archive/ --standard "$STANDARD" \
    --title "$TITLE" --language "$LANGUAGES" ${URL:+--url "$URL"} ${NOW:+--now "$NOW"} -o www/ || failed $?
exit "$status"
