#!/usr/bin/env bash
# Bias against variance: too few Gaussian bases cannot follow a sine, and too many follow its
# noise. Validation finds the count in between.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Two turns of a sine. sin(i^2) stands in for noise, and is the same on every run.
sine() {
  awk -v n="$1" 'BEGIN {
    print "x,y"
    for (i = 0; i < n; i++) { x = 12.6 * i / (n - 1); print x "," sin(x) + 0.5 * sin(i * i) }
  }'
}
sine 40 >"$work/training.csv"
sine 400 >"$work/test.csv"

for count in 2 4 8 16 32; do
  linserve train sine "$work/training.csv" --target y --gaussian "$count" --lambda 0 >/dev/null
  for rows in training test; do
    linserve evaluate sine "$work/$rows.csv" |
      awk -v name="$count bases $rows" '$1 == "rmse" { print name " rmse: " $2 }'
  done
done

linserve train sine "$work/training.csv" --target y --gaussian 2,4,8,16,32 --lambda 0
