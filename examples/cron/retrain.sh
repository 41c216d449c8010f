#!/bin/sh
# Train again. A new model takes over only if it is no worse on the newest weeks; otherwise the exit is 3.
set -eu
. "$(dirname "$0")/settings.sh"

for name in $models; do
    pmtools train "$MODEL" archive/ $(task "$name") ${GUIDANCE:+--guidance "$GUIDANCE"} --unless-worse -o "$name.model" || failed $?
done
exit "$status"
