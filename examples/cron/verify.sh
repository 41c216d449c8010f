#!/bin/sh
# Score the last 31 days' daily forecasts, watches and warnings. Exits 3 if they did not beat persistence.
set -eu
. "$(dirname "$0")/settings.sh"

pmtools evaluate $(find published -name 'daily-*.csv' -mtime -31 | sort) --observations archive/ --pool \
    --exceed "$LIMITS" --probability 0.3,0.5 --require 'skill>0' -o scores.csv </dev/null
