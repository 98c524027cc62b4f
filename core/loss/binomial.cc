#include <algorithm>
#include <cmath>
#include <memory>

#include "core/loss/loss.h"

namespace linserve {
namespace {

double TimesItsLog(double x) { return x > 0 && x < 1 ? x * std::log(x) : 0; }

// y ln(y / p) + (1 - y) ln((1 - y) / (1 - p)). With e = exp(-|score|), which cannot overflow,
// -ln p = max(-score, 0) + ln(1 + e).
class Binomial final : public Loss {
 public:
  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    double sum = 0;
    for (Index i = 0; i < scores.rows(); ++i) {
      const double y = targets[i];
      const double score = scores(i, 0);
      const double e = std::exp(-std::abs(score));
      const double loss = std::log1p(e) + (score > 0 ? (1 - y) * score : -y * score) +
                          TimesItsLog(y) + TimesItsLog(1 - y);
      sum += weights[i] * std::max(loss, 0.0);
      const double rarer = e / (1 + e);  // the smaller of p and 1 - p
      scores(i, 0) = weights[i] * (score > 0 ? (1 - y) - rarer : rarer - y);
      curvature(i, 0) = weights[i] * rarer / (1 + e);
    }
    return sum;
  }
};

}  // namespace

LossPtr BinomialLoss() { return std::make_shared<Binomial>(); }

}  // namespace linserve
