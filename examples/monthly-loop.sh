#!/usr/bin/env bash
# Usage: monthly-loop.sh hotel_rates.csv
# Keeps a model of room prices current. At the end of each month it looks for drift, trains a
# candidate on the months before, and promotes it only if it predicts this month better.
set -euo pipefail
bookings=${1:?the path of hotel_rates.csv}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# The bookings that arrive from the first month on and before the second. Column 24 is the date.
between() { awk -F, -v from="$1" -v to="$2" 'NR == 1 || ($24 >= from && $24 < to)' "$bookings"; }

between 2016-07 2017-01 >"$work/past.csv"
linserve train rates "$work/past.csv" --target avg_price_per_room --log-target \
  --drop arrival_date,arrival_date_num,agent,company,country

for month in 2017-02 2017-03 2017-04; do
  printf '\n== %s\n' "$month"
  between "$month" "$month-32" >"$work/month.csv"
  between 2016-07 "$month" >"$work/past.csv"

  # The three columns that moved the predictions most.
  linserve drift rates "$work/month.csv" | sed -n 1,4p

  # Neither version has seen this month, so the comparison is fair.
  linserve train rates "$work/past.csv" --like rates --no-promote --alias candidate >/dev/null
  linserve compare rates rates@candidate "$work/month.csv"

  # Exit code 3 means that the candidate was not better, which is no failure.
  linserve promote rates@candidate --on "$work/month.csv" | tail -n 1 || (($? == 3))
done

echo
linserve history rates@default --evidence
linserve prune rates --keep 2
