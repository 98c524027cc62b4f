#include <utility>

#include "core/linalg/kernels.h"
#include "core/loss/loss.h"

namespace linserve {
namespace {

// ln(sum_j exp(score_j)) - score_y. The other classes are summed apart from the true one, so that a
// loss and a derivative near zero keep their digits.
class Softmax final : public Loss {
 public:
  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    const Index rows = scores.rows();
    const auto true_score = [&](Index i) -> double& {
      return scores(i, static_cast<Index>(targets[i]));
    };
    const Eigen::Map<const Eigen::ArrayXd> w(weights, rows);
    Eigen::ArrayXd largest = scores.col(0);
    for (Index k = 1; k < scores.cols(); ++k) largest = largest.max(scores.col(k).array());
    Eigen::ArrayXd shortfall(rows);
    for (Index i = 0; i < rows; ++i) shortfall[i] = largest[i] - true_score(i);
    for (Index k = 0; k < scores.cols(); ++k) {
      scores.col(k).array() -= largest;
      kernels::Exp(scores.col(k).data(), rows);
    }
    Eigen::ArrayXd own(rows);
    for (Index i = 0; i < rows; ++i) own[i] = std::exchange(true_score(i), 0);
    Eigen::ArrayXd others = Eigen::ArrayXd::Zero(rows);
    for (Index k = 0; k < scores.cols(); ++k) others += scores.col(k).array();

    const Eigen::ArrayXd share = w / (own + others);
    for (Index k = 0; k < scores.cols(); ++k) {
      curvature.col(k) = scores.col(k) = scores.col(k).array() * share;
    }
    for (Index i = 0; i < rows; ++i) {
      curvature(i, static_cast<Index>(targets[i])) = own[i] * share[i];
      true_score(i) = -others[i] * share[i];
    }
    Eigen::ArrayXd log_sum = (others + (own - 1)).max(0);
    kernels::Log1p(log_sum.data(), rows);
    return (w * (shortfall + log_sum)).sum();
  }

  bool coupled() const override { return true; }
};

}  // namespace

LossPtr SoftmaxLoss() { return std::make_shared<Softmax>(); }

}  // namespace linserve
