#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <absl/status/status.h>

#include "core/loss/bounded_slope.h"
#include "core/loss/loss.h"
#include "core/loss/loss_spec.h"
#include "core/loss/responses.h"

namespace linserve {

// How a loss depends on the score, which decides the solver.
enum class LossShape {
  kQuadratic,
  kSmooth,
  kPiecewiseLinear,
  kPerceptron,  // least at coefficients of zero, so it has an algorithm and no useful optimum
};

// What multiplies the inverse information to give the covariance of the coefficients.
enum class Dispersion {
  kNone,  // the loss has no standard errors
  kOne,
  kEstimated,
};

// One row of the table of families. Callers ask for a property, and never compare kinds.
struct FamilyTraits {
  LossKind kind = LossKind::kUnspecified;
  const char* name = "";
  bool regresses = false;
  bool classifies = false;
  LossShape shape = LossShape::kSmooth;
  // Whether the loss is a negative log likelihood, less a constant. Twice it is then a deviance.
  bool likelihood = false;
  Dispersion dispersion = Dispersion::kNone;
  // P(positive) = sigmoid(probability_slope * score). Zero where the loss implies no probability.
  double probability_slope = 0;
  // Whether the mean is e^score, with a variance in proportion to mean^variance_power.
  bool log_link = false;
  double variance_power = 0;
  // Whether the mean is a proportion: the sigmoid of the score.
  bool logit_link = false;
  // The field of the spec that holds the loss's parameter, if it has one, and its default.
  std::optional<double> LossSpec::*parameter = nullptr;
  std::optional<double> default_parameter;
};

// Every family, in the order of LossKind. The first stands for a loss that is not chosen yet.
std::span<const FamilyTraits> AllFamilies();
inline const FamilyTraits& TraitsOf(LossKind kind) {
  return AllFamilies()[static_cast<size_t>(kind)];
}

// The best model with an intercept alone.
struct ConstantModel {
  Vector intercepts;  // one an output
  Vector objectives;  // one a fit: the order of magnitude of its mean loss
  // The order of magnitude of the loss's curvature there, which lambda competes with.
  double curvature = 1;
};

// A loss with its parameters, and all that the rest of the core knows of it.
class Family : public FamilyTraits {
 public:
  // `spec` has passed CheckFamily.
  explicit Family(const LossSpec& spec);

  const Loss& loss() const { return *loss_; }
  bool softmax() const { return softmax_; }
  bool log_target() const { return log_target_; }
  bool quadratic() const { return shape == LossShape::kQuadratic; }
  bool smooth() const { return quadratic() || shape == LossShape::kSmooth; }
  // Whether the loss is the log loss of the probabilities that it implies.
  bool cross_entropy() const { return likelihood && probability_slope > 0; }
  // Whether a prediction is a product: of e^score, the exposure and any smearing factor.
  bool multiplicative() const { return log_link || log_target_; }
  // Whether the loss sees a regression's score through a link.
  bool linked() const { return log_link || logit_link; }
  // Whether errors are squared ones, although a link's quasi-likelihood is what is fitted.
  bool linked_squares() const { return linked() && kind <= LossKind::kSquared; }
  // Whether the loss is half a deviance of counts, whose variance follows from their mean.
  bool counts() const { return log_link && dispersion == Dispersion::kOne; }
  // Whether predictions aim at the mean, which a log target must then be corrected for.
  bool estimates_mean() const { return shape != LossShape::kPiecewiseLinear; }
  // Whether some rows' loss can fall for ever, so that an unpenalised fit has no optimum.
  bool may_separate() const { return probability_slope > 0 || (linked() && variance_power < 2); }
  // Whether the parameter has no default, and training has yet to estimate it.
  bool needs_parameter() const { return needs_parameter_; }
  // The negative binomial's. It is infinite for every other loss.
  double theta() const { return theta_; }
  // Of a loss that BoundedSlopeLoss describes.
  const Slopes& slopes() const { return slopes_; }

  // What a regressed target must be, such as "above zero", if `target` is not. Else null.
  const char* UnmetRequirement(double target) const;

  // The prediction of a score with its offset, before any smearing, and the reverse.
  double ValueOf(double score) const;
  double ScoreOf(double value) const;

  // A regression's responses as the loss takes them. A log target becomes its logarithm. Where the
  // loss depends on the residual alone, the offsets are subtracted from the targets.
  Responses ForLoss(Responses responses) const;

  // From responses as the loss takes them: others with no offsets and the same loss at every
  // score. For the log link they are rates, with exposures in their weights. Under a finite
  // theta the loss is only near the same.
  Responses AsRates(Responses responses) const;

  // Turns the curvature of each row, at its score without the offset, into the curvature that the
  // model expects there: Fisher's information. Without a link it changes nothing.
  void ExpectCurvature(const Responses& responses, const ConstBlock& scores, Block curvature) const;

  // For responses as the loss takes them, whose weights sum to 1. A binary fit's constant leaves
  // its offsets out of account. Only softmax needs `classes`.
  ConstantModel FitConstant(const Responses& responses, Index classes) const;

 private:
  void TakeLink(const LossSpec& spec);
  double BestLocation(const Vector& targets, const Vector& weights) const;
  double BestIntercept(const Responses& responses, Index fit, double start) const;

  LossPtr loss_;
  Slopes slopes_;
  bool softmax_;
  bool log_target_;
  bool needs_parameter_ = false;
  double theta_ = HUGE_VAL;
  // The bounds of a linked prediction.
  double least_ = 0;
  double most_ = HUGE_VAL;
};

// Refuses an unknown loss, a parameter out of range, and a setting that belongs to another loss.
absl::Status CheckFamily(const LossSpec& spec);

// Fills in the loss, its parameter and its way with classes. A regression has no classes.
void ResolveFamily(size_t classes, LossSpec& spec);

}  // namespace linserve
