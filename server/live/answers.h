#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/model/predict.h"
#include "server/registry/shadow_counts.h"

namespace linserve::server {

// Gives `take` the table and, wherever it returns false, each half in turn, down to single rows.
// Rows of many calls are scored together, and one bad row must not cost the others.
void TakeSoundRows(const Table& table, absl::FunctionRef<bool(const Table&, size_t first)> take);

// What a model predicts for each row of a table that it can score. Matrices are row after row.
struct Answers {
  Answers(const Model& scorer, const Table& table);

  const Model& model;
  std::vector<bool> scored;
  std::vector<int32_t> labels;        // -1 where it is not scored
  std::vector<double> probabilities;  // empty where the model has none
  std::vector<double> values;         // NaN where it is not scored
  std::vector<double> scores;         // without offsets
};

// The two models have the same task and targets.
ShadowCounts CompareAnswers(const Answers& served, const Answers& shadow);

}  // namespace linserve::server
