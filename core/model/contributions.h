#pragma once

#include <cstddef>
#include <vector>

#include "core/model/model.h"
#include "core/model/scoring.h"

namespace linserve {

// Takes one row's scores apart by input column. Feature j adds coefficient_j * (feature_j -
// center_j), shared equally among the columns that it is computed from.
class ScoreSplitter {
 public:
  // `sources` are the model's source runs. Both must outlive the splitter.
  ScoreSplitter(const Model& model, const std::vector<SourceRun>& sources);

  // outputs x columns, for one of the blocks' `rows` rows. It holds until the next call.
  std::span<double> Split(std::span<const FeatureBlock> blocks, size_t rows, size_t row);
  // The same for a row with these features.
  std::span<double> Split(std::span<const double> features);

 private:
  void MoveTo(size_t feature);
  template <typename T>
  void AddDense(const T* values, size_t step, size_t first, size_t width);
  void AddSparse(const SparseBlock& block, size_t row, size_t first);
  void AddFeature(size_t feature, double value);
  // Shares `pending_` among the columns of the source run `source_`.
  void Settle();

  const Model& model_;
  const std::vector<SourceRun>& sources_;
  std::vector<double> parts_;
  std::vector<double> pending_;  // one an output
  size_t source_ = 0;
};

// Gives contributions: a row's parts of its scores, less those of the mean training row.
class Explainer {
 public:
  // The model must outlive the explainer.
  explicit Explainer(const Model& model);

  // Whether the model's sums exist, so that an explainer takes no time to make.
  static bool IsPrepared(const Model& model);

  // The most that the sums take. They stay with the model.
  static size_t KeptBytes(const Model& model);

  // One an output: the length of its coefficients.
  const std::vector<long double>& Lengths() const;
  // One an output: the score of the mean training row.
  std::vector<double> Baselines() const;
  // Appends rows x outputs x columns.
  void Explain(const ScoredRows& rows, std::vector<double>& contributions) const;

 private:
  struct Sums;

  const Model& model_;
  const Sums& sums_;
};

}  // namespace linserve
