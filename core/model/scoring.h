#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/model/decision.h"
#include "core/model/model.h"
#include "core/model/readout.h"

// The steps that prediction and evaluation share. Matrices are laid out row after row.

namespace linserve {

// Neighbouring rows of a table, with their features and finite scores.
struct ScoredRows {
  size_t first = 0;
  size_t count = 0;
  std::vector<FeatureBlock> blocks;
  std::vector<double> scores;  // count x outputs, without offsets
  // The scores with their offsets and, for a regression, in the target's units. Empty where that
  // changes nothing.
  std::vector<double> adjusted;
  const Table* inputs = nullptr;  // the whole table, bound to the schema
  // The whole table's weights, where it has them and intervals can use them. Else empty.
  Buffer<double> precisions;

  const std::vector<double>& values() const { return adjusted.empty() ? scores : adjusted; }
};

// Binds the table by name and scores it, in order, in runs that take bounded memory. `use` may take
// `spare_numbers` more for each row. A warning is added unless `warnings` has one for the same
// reason and columns. `unseen` replaces the model's own treatment of unseen levels.
absl::Status ScoreTable(const Model& model, const Table& table, Warnings& warnings,
                        absl::FunctionRef<void(const ScoredRows&)> use, size_t spare_numbers = 0,
                        std::optional<UnseenLevels> unseen = {});

// Refuses the first row with a number that is not finite. `first_row` rows come before these.
absl::Status CheckNoOverflow(std::span<const double> numbers, size_t per_row, size_t first_row);

// With the model's own rule, or the decision that replaces it. Regression takes none.
absl::StatusOr<Readout> ReadoutOf(const Model& model, const std::optional<Decision>& decision = {});

// Keeps the first warning of each kind for the same columns.
void AddNewWarnings(Warnings found, Warnings& warnings);

}  // namespace linserve
