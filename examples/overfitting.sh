#!/usr/bin/env bash
# A polynomial of degree 16 follows the noise in 20 points and fails between them. Ridge, with
# lambda chosen by validation, cures it.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# A parabola at evenly spaced points. sin(i^2) stands in for noise, and is the same on every run.
parabola() {
  awk -v n="$1" 'BEGIN {
    print "x,y"
    for (i = 0; i < n; i++) { x = 2 * i / (n - 1) - 1; print x "," x * x + 0.2 * sin(i * i) }
  }'
}
parabola 20 >"$work/training.csv"
parabola 200 >"$work/test.csv"

for lambda in 0 auto; do
  linserve train parabola "$work/training.csv" --target y --poly 16 --lambda "$lambda" >/dev/null
  for rows in training test; do
    linserve evaluate parabola "$work/$rows.csv" |
      awk -v name="lambda $lambda $rows" '$1 == "rmse" { print name " rmse: " $2 }'
  done
done
