#!/usr/bin/env bash
# Points far on the right side of the boundary drag the least-squares classifier towards them,
# because it penalises being "too right". The logistic loss ignores them.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

awk 'BEGIN { print "x,y"; for (i = 1; i <= 20; i++) print -i / 10 ",low\n" i / 10 ",high" }' \
  >"$work/clean.csv"
cp "$work/clean.csv" "$work/outlying.csv"
for x in 8 9 10 11 12 8 9 10 11 12; do echo "$x,high"; done >>"$work/outlying.csv"

for loss in squared logistic; do
  for rows in clean outlying; do
    linserve train line "$work/$rows.csv" --target y --loss "$loss" \
      --lambda 0.001 --no-standardize >/dev/null
    # The boundary is where intercept + slope * x = 0.
    linserve show line --coefficients 2>/dev/null |
      awk -F, -v name="$loss $rows" '$2 == "(intercept)" { intercept = $3 }
                                     $2 == "x" { printf "%s boundary: %.3f\n", name, -intercept / $3 }'
  done
done
