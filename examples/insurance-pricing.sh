#!/usr/bin/env bash
# Usage: insurance-pricing.sh motorcycles.csv
# Prices motorcycle policies as claim frequency times claim severity. The file's columns are the
# rider's age (agarald) and sex (kon), the zone (zon), the vehicle's class (mcklass) and age
# (fordald), the bonus class, the years insured (duration), the claims (antskad) and their cost.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Four policies have a claim but no time insured, which no rate can explain.
awk -F, 'NR == 1 || $7 > 0' "${1:?the path of motorcycles.csv}" >"$work/policies.csv"
linserve train frequency "$work/policies.csv" --target antskad --loss poisson --exposure duration \
  --drop skadkost,bonuskl --categorical mcklass --reference zon=4 --lambda 0
linserve show frequency --rating-table

# The mean cost of several claims is more precise than the cost of one.
awk -F, 'NR == 1 { print $0 ",cost" } NR > 1 && $8 > 0 { print $0 "," $9 / $8 }' \
  "$work/policies.csv" >"$work/claims.csv"
linserve train severity "$work/claims.csv" --target cost --loss gamma --weight antskad \
  --weights-are precision --drop skadkost,bonuskl,duration --categorical zon,mcklass

cat >"$work/riders.csv" <<'ROWS'
rider,agarald,kon,zon,mcklass,fordald,duration
young in a city,22,M,1,6,2,1
older in the country,55,K,4,3,15,1
ROWS
echo "rider,claims,cost,premium"
paste -d, <(linserve predict frequency "$work/riders.csv" --keep rider) \
  <(linserve predict severity "$work/riders.csv") |
  awk -F, 'NR > 1 { printf "%s,%.5f,%.0f,%.2f\n", $1, $2, $3, $2 * $3 }'
