#include <algorithm>
#include <cmath>

#include "core/linalg/kernels.h"
#include "core/loss/loss.h"

namespace linserve {
namespace {

// With e = exp(-|z|), which cannot overflow: ln(1 + exp(-z)) = max(-z, 0) + ln(1 + e).
class Logistic final : public Loss {
 public:
  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    const Index rows = scores.rows();
    const Eigen::Map<const Eigen::ArrayXd> y(targets, rows);
    const Eigen::Map<const Eigen::ArrayXd> w(weights, rows);
    const Eigen::ArrayXd z = y * scores.col(0).array();
    Eigen::ArrayXd e = -z.abs();
    kernels::Exp(e.data(), rows);
    const Eigen::ArrayXd likelier = (1 + e).inverse();
    curvature.col(0) = w * e * likelier.square();
    for (Index i = 0; i < rows; ++i) {
      // The probability of the wrong class is `likelier` where z < 0, else e times that. As e <= 1,
      // the maximum picks between them without a branch that would be mispredicted.
      const double odds = std::max(e[i], static_cast<double>(std::signbit(z[i])));
      scores(i, 0) = -w[i] * y[i] * odds * likelier[i];
    }
    kernels::Log1p(e.data(), rows);
    return (w * (e - z.min(0))).sum();
  }

  Vector RowLosses(const double* targets, const ConstBlock& scores) const override {
    const Eigen::ArrayXd z =
        Eigen::Map<const Eigen::ArrayXd>(targets, scores.rows()) * scores.col(0).array();
    Eigen::ArrayXd e = -z.abs();
    kernels::Exp(e.data(), e.size());
    kernels::Log1p(e.data(), e.size());
    return e - z.min(0);
  }
};

}  // namespace

LossPtr LogisticLoss() { return std::make_shared<Logistic>(); }

}  // namespace linserve
