#!/usr/bin/env bash
# Old Faithful: the longer an eruption lasts, the longer the wait for the next. A log has only
# start and end times, and a derived column turns them into the duration.
#
# Usage: old-faithful.sh faithful.csv   (row number, duration, wait; both in minutes)
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

awk -F, 'NR == 1 { print "start,end,wait"; next }
         { printf "%.3f,%.3f,%d\n", clock, clock + $2, $3; clock += $3 }' \
  "${1:?give the path of faithful.csv}" >"$work/log.csv"

linserve train faithful "$work/log.csv" --target wait --lambda 0 \
  --derive duration=end-start --drop start --drop end
linserve show faithful --coefficients

echo "The wait after an eruption of four minutes, with a 95% prediction interval:"
printf 'start,end\n600,604\n' | linserve predict faithful - --interval 0.95
