#!/usr/bin/env bash
# XOR: no line separates opposite quadrants, but the cross term x*z does.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

awk 'BEGIN {
  print "x,z,y"
  for (x = -4.5; x < 5; x++) for (z = -4.5; z < 5; z++) print x "," z "," (x * z < 0)
}' >"$work/xor.csv"

for degree in 1 2; do
  linserve train xor "$work/xor.csv" --target y --poly "$degree" --lambda 0.01 >/dev/null
  linserve evaluate xor "$work/xor.csv" |
    awk -v name="degree $degree" '$1 == "accuracy" { print name " accuracy: " $2 }'
done
linserve show xor --coefficients
