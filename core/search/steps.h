#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "core/search/binned_rows.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// A test of one binned variable: whether a number's code is above `cut`, or a level's equal to it.
struct Condition {
  uint32_t column = 0;  // a position among the binned variables
  uint8_t cut = 0;
  bool holds_if_missing = false;

  bool Holds(const BinnedVariable& variable, uint8_t code) const {
    if (code == BinnedVariable::kMissing) return holds_if_missing;
    return variable.is_category ? code == cut : code > cut;
  }
};

// A table that steps add up in.
struct StepTable {
  std::vector<uint32_t> columns;       // positions among the binned variables, rising
  std::vector<std::bitset<256>> cuts;  // for each of those
};

// One step of boosting: a value for each outcome of up to three conditions, with the first
// condition as the highest bit.
struct BoostStep {
  std::vector<Condition> conditions;
  Matrix values;  // outcomes x outputs
  size_t table = 0;
};

// Adds the steps to `sum`, each table as one term. What a table does along one axis alone goes to
// that variable's curve, and its mean to the intercept. The first `training` codes weigh the cells.
void AddSteps(const Layout& layout, const std::vector<BinnedVariable>& binned, size_t training,
              const std::vector<StepTable>& tables, std::span<const BoostStep> steps, TermSum& sum);

}  // namespace linserve::gam
