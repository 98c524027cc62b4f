#pragma once

#include <span>
#include <vector>

#include "core/linalg/watch.h"
#include "core/loss/responses.h"
#include "core/model/model.h"

namespace linserve {

// Some rows of a table with their responses, on which a model is rebalanced and measured.
class RebalancingRows {
 public:
  // `responses` are those of every row, and `active` the rows that count. The table, those and
  // the watch must outlive this.
  RebalancingRows(const Table& table, const Responses& responses, std::span<const uint32_t> active,
                  const Watch& watch);

  // The most memory that it takes.
  static double Bytes(const Model& model, size_t rows);

  // rows x outputs, without offsets.
  absl::StatusOr<Matrix> Scores(const Model& model, Warnings& warnings) const;
  // One an output: the weighted total of the predictions or the probabilities, or of the scores
  // where a classifier has none.
  Vector Totals(const Model& model, const Matrix& scores) const;
  // Moves the model's intercepts, and its scores with them, until those are its totals.
  absl::Status Rebalance(const Vector& totals, Model& model, Matrix& scores) const;
  // The name and the weighted mean of the error that validation reports.
  absl::StatusOr<std::pair<std::string, double>> ErrorOf(const Model& model,
                                                         const Matrix& scores) const;

 private:
  // outputs x 2: the totals, and how fast each grows with its own intercept.
  Matrix TotalsAndSlopes(const Model& model, const Matrix& scores) const;

  const Table& table_;
  std::span<const uint32_t> active_;
  Responses responses_;  // of the active rows, with weights that sum to 1
  const Watch& watch_;
};

}  // namespace linserve
