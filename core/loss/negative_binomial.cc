#include <algorithm>
#include <cmath>
#include <memory>

#include "core/loss/loss.h"

namespace linserve {
namespace {

// y ln(y / m) - (y + theta) ln((y + theta) / (m + theta)), for the mean m = e^score.
class NegativeBinomial final : public Loss {
 public:
  explicit NegativeBinomial(double theta) : theta_(theta) {}

  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    constexpr double kLargestScore = 700;  // e^700 is near the largest double
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const double y = targets[i];
      const double score = scores(i, 0);
      const double mean = std::exp(std::min(score, kLargestScore));
      const double loss = (y > 0 ? y * (std::log(y) - score) : 0) +
                          (y + theta_) * std::log1p((mean - y) / (y + theta_));
      sum += score > kLargestScore ? HUGE_VAL : weights[i] * std::max(loss, 0.0);
      const double share = theta_ / (mean + theta_);
      scores(i, 0) = weights[i] * share * (mean - y);
      curvature(i, 0) = weights[i] * share * (y + theta_) * (mean / (mean + theta_));
    }
    return sum;
  }

 private:
  double theta_;
};

}  // namespace

LossPtr NegativeBinomialLoss(double theta) { return std::make_shared<NegativeBinomial>(theta); }

}  // namespace linserve
