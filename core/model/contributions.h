#pragma once

#include <cstddef>
#include <vector>

#include "core/model/model.h"
#include "core/model/scoring.h"

namespace linserve {

// Takes scores apart by input column. Feature j adds weight_j * (feature_j - mean_j), shared
// equally among the columns that it is computed from.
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

  // Adds `amount` of a feature to one row's outputs x columns.
  void Add(size_t feature, double amount, double* parts) const;
  void AddBlock(const DenseBlock& block, size_t first, size_t rows, double* parts) const;
  void AddBlock(const CategoricalBlock& block, size_t first, size_t rows, double* parts) const;
  void AddBlock(const SparseBlock& block, size_t first, size_t rows, double* parts) const;
  void SubtractMeans(size_t first, size_t width, size_t rows, double* parts) const;

  const Model& model_;
  const Sums& sums_;
  size_t row_size_;
};

}  // namespace linserve
