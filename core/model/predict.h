#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/model/model.h"
#include "core/model/reasons.h"
#include "core/model/scoring.h"
#include "core/model/spec.h"

namespace linserve {

// Mirrors the API's PredictOptions.
struct PredictOptions {
  bool omit_probabilities = false;
  bool omit_labels = false;  // from the reply
  size_t top_k = 0;
  bool scores = false;
  bool distances = false;
  bool contributions = false;
  std::optional<double> interval_level;
  std::optional<Decision> decision;
  size_t reasons = 0;
  std::string toward;
  std::optional<double> abstain_below;
};

// Mirrors the API's PredictResponse, with labels as positions in the model's classes.
struct Predictions {
  size_t rows = 0;
  std::vector<int32_t> labels;
  std::vector<double> probabilities;
  std::vector<double> values;
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<int32_t> top_labels;
  std::vector<double> top_probabilities;
  std::vector<double> scores;
  std::vector<double> distances;
  std::vector<double> contributions;  // rows x outputs x the schema's columns
  std::vector<double> baselines;      // one an output, with contributions
  Warnings warnings;
  std::vector<Reason> reasons;  // rows x the number asked for
  std::vector<bool> abstained;

  // Adds the predictions of later rows, and those of their warnings that are new.
  void Append(Predictions later);
};

// Refuses to abstain below this probability, unless the model has probabilities.
absl::Status CheckAbstention(const Model& model, double probability);

// Is shown each run of rows once it is scored.
using RowObserver = std::function<void(const ScoredRows&)>;

// Binds the table's columns by name and predicts every row. A table without rows is refused.
absl::StatusOr<Predictions> Predict(const Model& model, const Table& table,
                                    const PredictOptions& options = {},
                                    const RowObserver& observe = {});

}  // namespace linserve
