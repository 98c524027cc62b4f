#pragma once

#include <cstdint>
#include <vector>

#include "core/base/status.h"
#include "core/model/spec.h"
#include "core/prepare/training_data.h"

namespace linserve {

// Active rows to fit and active rows to score, both ascending and not empty.
struct Fold {
  std::vector<uint32_t> training;
  std::vector<uint32_t> validation;
};

// Fills in the method, and its number of folds or its fraction, for this many rows.
ValidationSpec ResolveFolds(ValidationSpec validation, size_t rows);

// Splits the active rows by `validation`, whose method, folds and fraction are set. Folds are
// stratified by class, keep groups whole, or follow time, as the data asks. The same seed gives the
// same folds on every platform. With too few rows, groups or times there are fewer folds than
// asked for, and none if no split is possible. No row is held out twice, and a wild one never.
// Copies of a row are held out together.
absl::StatusOr<std::vector<Fold>> MakeFolds(const TrainingData& data,
                                            const ValidationSpec& validation);

// The memory that MakeFolds takes.
double FoldBytes(const TrainingData& data, const ValidationSpec& validation);

}  // namespace linserve
