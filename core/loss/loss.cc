#include "core/loss/loss.h"

namespace linserve {

Vector Loss::RowLosses(const double* targets, const ConstBlock& scores) const {
  const double weight = 1;
  Vector losses(scores.rows());
  Matrix row(1, scores.cols());
  Matrix curvature(1, scores.cols());
  for (Index i = 0; i < losses.size(); ++i) {
    row = scores.row(i);
    losses[i] = Evaluate(targets + i, &weight, row, curvature);
  }
  return losses;
}

}  // namespace linserve
