#include <memory>
#include <utility>

#include "core/loss/loss.h"

namespace linserve {
namespace {

class RescaledTargets final : public Loss {
 public:
  RescaledTargets(LossPtr inner, double origin, double unit, double most)
      : inner_(std::move(inner)), origin_(origin), unit_(unit), most_(most) {}

  double Evaluate(const double* targets, const double* weights, Block scores,
                  Block curvature) const override {
    const Eigen::ArrayXd own =
        ((Eigen::Map<const Eigen::ArrayXd>(targets, scores.rows()) - origin_) / unit_)
            .max(0)
            .min(most_);
    return inner_->Evaluate(own.data(), weights, scores, curvature);
  }

 private:
  LossPtr inner_;
  double origin_;
  double unit_;
  double most_;
};

}  // namespace

LossPtr OfRescaledTargets(LossPtr inner, double origin, double unit, double most) {
  return std::make_shared<RescaledTargets>(std::move(inner), origin, unit, most);
}

}  // namespace linserve
