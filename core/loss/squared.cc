#include "core/loss/loss.h"

namespace linserve {
namespace {

class Squared final : public Loss {
 public:
  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const double residual = scores(i, 0) - targets[i];
      scores(i, 0) = weights[i] * residual;
      curvature(i, 0) = weights[i];
      sum += scores(i, 0) * residual;
    }
    return sum / 2;
  }

  Vector RowLosses(const double* targets, const ConstBlock& scores) const override {
    return (scores.col(0) - Eigen::Map<const Vector>(targets, scores.rows())).cwiseAbs2() / 2;
  }
};

}  // namespace

LossPtr SquaredLoss() { return std::make_shared<Squared>(); }

}  // namespace linserve
