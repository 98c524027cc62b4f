#!/usr/bin/env bash
# One model, two targets: a penguin's mass and flipper length from its bill, species and sex. The
# targets share the features and lambda, and each has its own coefficients and figures.
set -euo pipefail
penguins=$(dirname "$0")/penguins.csv

linserve train size "$penguins" --target body_mass_g --target flipper_length_mm \
  --drop island --drop year
linserve evaluate size "$penguins"
head -n 4 "$penguins" | linserve predict size -
