#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/drift/drift_counts.h"
#include "core/features/vocabulary.h"
#include "core/model/contributions.h"
#include "core/model/model.h"
#include "core/model/readout.h"
#include "core/model/scoring.h"

namespace linserve {

// Where the sums of a model's DriftCounts lie, and what else follows from the model. It takes no
// time or memory in proportion to levels, terms or elements.
struct DriftLayout {
  // The sums begin with these, and the prediction's bins follow.
  enum : size_t { kWeight, kSquaredWeight, kConfidence, kPrediction };

  struct Input {
    size_t first = 0;  // its bins, its missing cells, and then those out of range or unseen
    // The baseline's edges and range, eased so that a cell keeps its bin as a float.
    std::vector<double> edges;
    NumberRange range;
    std::optional<Vocabulary> known;  // a category's levels, where a map has them
  };

  // The model must have a baseline.
  explicit DriftLayout(const Model& model);
  static const DriftLayout& Of(const Model& model) { return model.memo.Get<DriftLayout>(model); }
  // About what it takes beside a copy of the model's source runs.
  static constexpr size_t kBytesOfAnInput = 256;

  std::vector<Input> inputs;
  size_t contributions = 0;  // the first of outputs x inputs
  size_t size = 0;
  std::vector<SourceRun> sources;
  Readout readout;
};

// The number that a cell is binned by, or NaN if it is missing: a number itself, a time in days, a
// text's bytes or a vector's Euclidean length.
double BinnedValue(const Cells& cells, size_t row);
size_t BinOf(std::span<const double> edges, double value);

// Counts rows. Its contributions are the Explainer's but for a constant, which cancels in a shift.
class DriftCounter {
 public:
  // Both must outlive the counter.
  DriftCounter(const Model& model, const DriftLayout& layout);

  // Adds one row of a run to the sums, but not to `counts.rows`.
  void Count(const ScoredRows& run, size_t row, double weight = 1);
  // Scores and counts every row of a table.
  absl::Status CountAll(const Table& table);

  // outputs x inputs, of the last row that was counted.
  std::span<const double> contributions() const { return contributions_; }
  // The same for a row with these features.
  std::vector<double> ContributionsAt(std::span<const double> features);

  DriftCounts counts;

 private:
  void CountCell(size_t column, const Cells& cells, size_t row, double weight);
  void CountPrediction(const ScoredRows& run, size_t row, double weight);

  const Model& model_;
  const DriftLayout& layout_;
  ScoreSplitter splitter_;
  std::span<const double> contributions_;
};

}  // namespace linserve
