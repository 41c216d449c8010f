# The office's choices. Each script reads this first; the environment overrides any of them.
: "${STANDARD:=th-2023}" "${ZONE:=Asia/Bangkok}" "${TITLE:=Chiang Mai}" "${LANGUAGES:=th,en}"
# What the archive holds, hourly or daily, and what to forecast. LIMITS are the standard's, for the scores.
: "${DATA:=hourly}" "${TARGET:=pm25}" "${LIMITS:=pm25=37.5}" "${MODEL:=auto}"
# Optional: the site's address, a folder for weather forecasts, closed stations, and a past time to replay.
: "${URL:=}" "${GUIDANCE:=}" "${SKIP:=}" "${NOW:=}"

cd "$(dirname "$0")"
if [ "$DATA" = hourly ]; then models="hourly daily"; else models=daily; fi

task() {
    case $DATA/$1 in
        hourly/hourly) echo "--target $TARGET --horizon 1..72" ;;
        hourly/daily) echo "--target $TARGET --scale $STANDARD --daily --horizon 0..3" ;;
        *) echo "--target $TARGET --scale $STANDARD --horizon 1..3" ;;
    esac
}

# A step that fails does not stop the rest. The script exits with the highest status, so 3 comes before 1.
status=0
failed() { status=$(($1 > status ? $1 : status)); }
