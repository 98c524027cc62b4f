#include "core/model/coefficients.h"

#include <algorithm>
#include <cmath>

#include "core/model/student_t.h"

namespace linserve {
namespace {

// Finds coefficients by their position: each output in turn, with its intercept first.
class CoefficientList {
 public:
  CoefficientList(const Model& model, double level)
      : model_(model),
        skipped_(model.spec.features.intercept.value_or(true) ? 0 : 1),
        per_output_(model.feature_count() + 1 - skipped_),
        outputs_(model.OutputNames()),
        names_(model.features.Names()) {
    names_.emplace_back("(intercept)");
    if (model.uncertainty) critical_ = CriticalValue(level, model.uncertainty->degrees_of_freedom);
  }

  double Effect(size_t position) const {
    const size_t j = Feature(position);
    return j == model_.feature_count() ? 0
                                       : model_.coefficients[Cell(position)] * model_.deviations[j];
  }

  Coefficient At(size_t position) const {
    const size_t j = Feature(position);
    const size_t k = position / per_output_;
    Coefficient coefficient{
        outputs_[k], names_[j],
        j == model_.feature_count() ? model_.intercepts[k] : model_.coefficients[Cell(position)],
        Effect(position)};
    if (model_.uncertainty) coefficient.inference = Infer(*model_.uncertainty, position);
    return coefficient;
  }

 private:
  // The intercept counts as the feature after the last.
  size_t Feature(size_t position) const {
    const size_t place = position % per_output_ + skipped_;
    return place == 0 ? model_.feature_count() : place - 1;
  }

  size_t Cell(size_t position) const {
    return Feature(position) * model_.output_count() + position / per_output_;
  }

  std::string Reference(const std::vector<int64_t>& references, size_t j) const {
    if (j < references.size()) return references[j] < 0 ? "" : names_[references[j]];
    std::string all;
    for (size_t i = 0; i < references.size(); ++i) {
      if (references[i] == static_cast<int64_t>(i)) all += (all.empty() ? "" : ", ") + names_[i];
    }
    return all;
  }

  std::optional<Inference> Infer(const Uncertainty& uncertainty, size_t position) const {
    const double estimate = uncertainty.estimates[Cell(position)];
    const double error = uncertainty.std_errors[Cell(position)];
    if (!std::isfinite(error) || !std::isfinite(estimate)) return std::nullopt;
    // An exact fit has errors of zero.
    const double t = estimate == 0 ? 0 : estimate / error;
    return Inference{estimate,
                     Reference(uncertainty.references, Feature(position)),
                     error,
                     TwoSidedPValue(t, uncertainty.degrees_of_freedom),
                     estimate - critical_ * error,
                     estimate + critical_ * error};
  }

  const Model& model_;
  size_t skipped_;  // 1 if there is no intercept
  size_t per_output_;
  std::vector<std::string> outputs_;
  std::vector<std::string> names_;
  double critical_ = 0;
};

}  // namespace

size_t CoefficientCount(const Model& model) {
  const size_t intercepts = model.spec.features.intercept.value_or(true) ? 1 : 0;
  return (model.feature_count() + intercepts) * model.output_count();
}

absl::StatusOr<std::vector<Coefficient>> ListCoefficients(const Model& model,
                                                          const CoefficientQuery& query) {
  if (!(query.confidence_level > 0 && query.confidence_level < 1)) {
    return InvalidArgument("the confidence level must lie between 0 and 1, not {}",
                           query.confidence_level);
  }
  const CoefficientList list(model, query.confidence_level);
  const size_t total = CoefficientCount(model);
  const size_t first = std::min(query.first, total);
  const size_t end = first + std::min(query.count, total - first);
  std::vector<std::pair<double, size_t>> order;
  if (query.largest_first) {
    order.reserve(total);
    for (size_t i = 0; i < total; ++i) order.emplace_back(-std::abs(list.Effect(i)), i);
    std::ranges::nth_element(order, order.begin() + first);
    std::partial_sort(order.begin() + first, order.begin() + end, order.end());
  }
  std::vector<Coefficient> coefficients;
  coefficients.reserve(end - first);
  for (size_t i = first; i < end; ++i) {
    coefficients.push_back(list.At(query.largest_first ? order[i].second : i));
  }
  return coefficients;
}

}  // namespace linserve
