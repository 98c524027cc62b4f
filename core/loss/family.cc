#include "core/loss/family.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "core/base/status.h"

namespace linserve {
namespace {

constexpr std::array kFamilies = {
    FamilyTraits{.regresses = true, .classifies = true, .likelihood = true, .probability_slope = 1},
    FamilyTraits{.kind = LossKind::kSquared,
                 .name = "squared",
                 .regresses = true,
                 .classifies = true,
                 .shape = LossShape::kQuadratic,
                 .likelihood = true,
                 .dispersion = Dispersion::kEstimated},
    FamilyTraits{.kind = LossKind::kLogistic,
                 .name = "logistic",
                 .classifies = true,
                 .likelihood = true,
                 .dispersion = Dispersion::kOne,
                 .probability_slope = 1},
    FamilyTraits{.kind = LossKind::kHinge,
                 .name = "hinge",
                 .classifies = true,
                 .shape = LossShape::kPiecewiseLinear},
    FamilyTraits{.kind = LossKind::kSquaredHinge, .name = "squared-hinge", .classifies = true},
    FamilyTraits{.kind = LossKind::kExponential,
                 .name = "exponential",
                 .classifies = true,
                 .probability_slope = 2},
    FamilyTraits{.kind = LossKind::kPerceptron,
                 .name = "perceptron",
                 .classifies = true,
                 .shape = LossShape::kPerceptron},
    FamilyTraits{.kind = LossKind::kPoisson,
                 .name = "poisson",
                 .regresses = true,
                 .likelihood = true,
                 .dispersion = Dispersion::kOne,
                 .log_link = true,
                 .variance_power = 1},
    FamilyTraits{.kind = LossKind::kGamma,
                 .name = "gamma",
                 .regresses = true,
                 .likelihood = true,
                 .dispersion = Dispersion::kEstimated,
                 .log_link = true,
                 .variance_power = 2},
    FamilyTraits{.kind = LossKind::kTweedie,
                 .name = "tweedie",
                 .regresses = true,
                 .likelihood = true,
                 .dispersion = Dispersion::kEstimated,
                 .log_link = true,
                 .parameter = &LossSpec::power,
                 .default_parameter = 1.5},
    FamilyTraits{.kind = LossKind::kQuantile,
                 .name = "quantile",
                 .regresses = true,
                 .shape = LossShape::kPiecewiseLinear,
                 .parameter = &LossSpec::quantile,
                 .default_parameter = 0.5},
    FamilyTraits{.kind = LossKind::kHuber,
                 .name = "huber",
                 .regresses = true,
                 .dispersion = Dispersion::kEstimated,
                 .parameter = &LossSpec::delta},
    FamilyTraits{.kind = LossKind::kNegativeBinomial,
                 .name = "negative-binomial",
                 .regresses = true,
                 .likelihood = true,
                 .dispersion = Dispersion::kOne,
                 .log_link = true,
                 .variance_power = 1,
                 .parameter = &LossSpec::theta},
    FamilyTraits{.kind = LossKind::kBinomial,
                 .name = "binomial",
                 .regresses = true,
                 .likelihood = true,
                 .dispersion = Dispersion::kOne,
                 .logit_link = true},
};

// A parameter lies strictly between its bounds.
struct ParameterRange {
  std::optional<double> LossSpec::*field;
  const char* name;
  double above;
  double below;
};

constexpr std::array kParameterRanges = {
    ParameterRange{&LossSpec::power, "power", 1, 2},
    ParameterRange{&LossSpec::quantile, "quantile", 0, 1},
    ParameterRange{&LossSpec::delta, "delta", 0, 1e150},
    ParameterRange{&LossSpec::theta, "theta", 0, 1e150},
};

absl::Status CheckParameters(const LossSpec& spec, const FamilyTraits& traits) {
  for (const ParameterRange& range : kParameterRanges) {
    const std::optional<double>& value = spec.*range.field;
    if (!value) continue;
    if (traits.parameter != range.field) {
      return InvalidArgument(
          "a {} goes only with the {} loss", range.name,
          std::ranges::find(kFamilies, range.field, &FamilyTraits::parameter)->name);
    }
    if (!(*value > range.above && *value < range.below)) {
      return InvalidArgument("the {} is {}: it must lie between {} and {}", range.name, *value,
                             range.above, range.below);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLink(const LossSpec& spec, const Family& family) {
  const LinkKind own = family.log_link                          ? LinkKind::kLog
                       : family.logit_link || !family.regresses ? LinkKind::kLogit
                                                                : LinkKind::kIdentity;
  if (spec.link != LinkKind::kUnspecified && spec.link != own) {
    return InvalidArgument("the {} loss has a link of its own; only the squared loss takes another",
                           family.name);
  }
  const std::vector<double>& bounds = spec.bounds;
  if (bounds.empty() ||
      (spec.linked_squares() && bounds.size() == 2 && bounds[0] < bounds[1] &&
       std::isfinite(bounds[1] - bounds[0]) && (family.logit_link || bounds[0] == 0))) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "bounds are two rising numbers, for the squared loss under the logit link, or under the log "
      "link from 0");
}

}  // namespace

std::span<const FamilyTraits> AllFamilies() { return kFamilies; }

Family::Family(const LossSpec& spec)
    : FamilyTraits(kFamilies.at(static_cast<size_t>(spec.kind))),
      softmax_(spec.multiclass == Multiclass::kSoftmax),
      log_target_(spec.log_target) {
  const double value = parameter ? (spec.*parameter).value_or(default_parameter.value_or(1)) : 0;
  needs_parameter_ = parameter && !(spec.*parameter) && !default_parameter;
  switch (kind) {
    case LossKind::kUnspecified:
    case LossKind::kSquared:
      loss_ = SquaredLoss();
      break;
    case LossKind::kLogistic:
      loss_ = softmax_ ? SoftmaxLoss() : LogisticLoss();
      break;
    case LossKind::kHinge:
      slopes_ = {.on_side_of_target = true};
      loss_ = BoundedSlopeLoss(slopes_, /*width=*/0, /*trace=*/0);
      break;
    case LossKind::kSquaredHinge:
      loss_ = SquaredHingeLoss();
      break;
    case LossKind::kExponential:
      loss_ = ExponentialLoss();
      break;
    case LossKind::kPerceptron:
      loss_ = PerceptronLoss();
      break;
    case LossKind::kTweedie:
      variance_power = value;
      [[fallthrough]];
    case LossKind::kPoisson:
    case LossKind::kGamma:
      loss_ = TweedieLoss(variance_power);
      break;
    case LossKind::kQuantile:
      slopes_ = {.low = value - 1, .high = value};
      loss_ = BoundedSlopeLoss(slopes_, /*width=*/0, /*trace=*/0);
      break;
    case LossKind::kHuber:
      slopes_ = {.low = -value, .high = value};
      loss_ = BoundedSlopeLoss(slopes_, /*width=*/1, /*trace=*/1e-7);
      break;
    case LossKind::kNegativeBinomial:
      theta_ = value;
      loss_ = NegativeBinomialLoss(theta_);
      break;
    case LossKind::kBinomial:
      loss_ = BinomialLoss();
      most_ = 1;
      break;
  }
  if (spec.linked_squares()) TakeLink(spec);
}

void Family::TakeLink(const LossSpec& spec) {
  log_link = spec.link == LinkKind::kLog;
  logit_link = !log_link;
  classifies = false;
  probability_slope = 0;
  shape = LossShape::kSmooth;
  dispersion = Dispersion::kNone;
  variance_power = log_link ? 1 : 0;
  const bool bounded = spec.bounds.size() == 2;
  least_ = bounded ? spec.bounds[0] : 0;
  most_ = bounded ? spec.bounds[1] : log_link ? HUGE_VAL : 1;
  loss_ = log_link ? OfRescaledTargets(TweedieLoss(1), 0, 1, HUGE_VAL)
                   : OfRescaledTargets(BinomialLoss(), least_, most_ - least_, 1);
}

const char* Family::UnmetRequirement(double target) const {
  if (linked_squares()) return nullptr;
  if (logit_link) return target >= 0 && target <= 1 ? nullptr : "a proportion, from 0 to 1";
  if (!multiplicative() || target > 0) return nullptr;
  if (log_target_ || variance_power >= 2) return "above zero";
  return target < 0 ? "zero or more" : nullptr;
}

double Family::ValueOf(double score) const {
  if (logit_link) return least_ + (most_ - least_) * Sigmoid(score);
  return multiplicative() ? std::min(std::exp(score), most_) : score;
}

double Family::ScoreOf(double value) const {
  if (logit_link) return std::log((value - least_) / (most_ - value));
  return multiplicative() ? std::log(value) : value;
}

Responses Family::ForLoss(Responses responses) const {
  // Rows that take no part hold a target of zero.
  if (log_target_)
    responses.targets =
        responses.targets.unaryExpr([](double y) { return y > 0 ? std::log(y) : 0; });
  if (!linked() && responses.has_offsets()) {
    responses.targets.colwise() -= responses.offsets;
    responses.offsets.resize(0);
  }
  return responses;
}

// loss(y, mean * e) = e^(2 - power) * loss(y / e, mean).
Responses Family::AsRates(Responses responses) const {
  if (!log_link || !responses.has_offsets()) return responses;
  responses.targets.array().colwise() *= (-responses.offsets.array()).exp();
  responses.weights.array() *= ((2 - variance_power) * responses.offsets.array()).exp();
  responses.offsets.resize(0);
  return responses;
}

void Family::ExpectCurvature(const Responses& responses, const ConstBlock& scores,
                             Block curvature) const {
  if (!linked()) return;
  curvature = scores;
  responses.AddOffsets(0, curvature);
  auto c = curvature.array();
  if (logit_link) {
    c = 0.25 / (c / 2).cosh().square();
  } else {
    c = ((2 - variance_power) * c).exp();
    if (std::isfinite(theta_)) c /= 1 + c / theta_;
  }
  c.colwise() *= responses.weights.array();
}

absl::Status CheckFamily(const LossSpec& spec) {
  if (static_cast<size_t>(spec.kind) >= kFamilies.size()) return InvalidArgument("unknown loss");
  const Family family(spec);
  RETURN_IF_ERROR(CheckParameters(spec, family));
  RETURN_IF_ERROR(CheckLink(spec, family));
  if (family.softmax() && !family.cross_entropy()) {
    return InvalidArgument("softmax needs the logistic loss: use one-vs-all with the {} loss",
                           family.name);
  }
  if (spec.calibrate && family.probability_slope > 0) {
    return InvalidArgument(
        "calibration is for the hinge, squared-hinge, squared and perceptron losses: this one "
        "gives probabilities of its own");
  }
  if (spec.log_target && (family.linked() || !family.regresses)) {
    return InvalidArgument("a log target goes with the squared, quantile and huber losses, not {}",
                           family.name);
  }
  return absl::OkStatus();
}

void ResolveFamily(size_t classes, LossSpec& spec) {
  if (spec.kind == LossKind::kUnspecified)
    spec.kind = classes == 0 ? LossKind::kSquared : LossKind::kLogistic;
  const Family family(spec);
  if (family.parameter && !(spec.*family.parameter)) {
    spec.*family.parameter = family.default_parameter;
  }
  if (classes == 2 && spec.multiclass == Multiclass::kOneVsAll) {
    spec.multiclass = Multiclass::kUnspecified;
  } else if (classes > 2 && spec.multiclass == Multiclass::kUnspecified) {
    spec.multiclass = family.cross_entropy() ? Multiclass::kSoftmax : Multiclass::kOneVsAll;
  }
}

}  // namespace linserve
