#include "core/model/coefficients.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace linserve {
namespace {

// Finds coefficients by their position: each output in turn, with its intercept first.
class CoefficientList {
 public:
  // Only At needs the table.
  CoefficientList(const Model& model, const InferenceTable* table)
      : model_(model),
        table_(table),
        skipped_(model.spec.features.intercept.value_or(true) ? 0 : 1),
        per_output_(model.feature_count() + 1 - skipped_) {}

  double Effect(size_t position) const {
    const size_t j = Feature(position);
    return j == model_.feature_count() ? 0
                                       : model_.coefficients[Cell(position)] * model_.deviations[j];
  }

  Coefficient At(size_t position) const {
    const size_t j = Feature(position);
    const size_t k = position / per_output_;
    Coefficient coefficient{
        table_->OutputName(k), table_->FeatureName(j),
        j == model_.feature_count() ? model_.intercepts[k] : model_.coefficients[Cell(position)],
        Effect(position)};
    // Softmax's errors belong to contrasts between classes, which these coefficients are not.
    if (model_.spec.loss.multiclass != Multiclass::kSoftmax)
      coefficient.inference = table_->At(j, k);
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

  const Model& model_;
  const InferenceTable* table_;
  size_t skipped_;  // 1 if there is no intercept
  size_t per_output_;
};

// The positions of the coefficients, from the largest effect down.
struct EffectOrder {
  explicit EffectOrder(const Model& model) : positions(CoefficientCount(model)) {
    const CoefficientList list(model, nullptr);
    std::vector<std::pair<double, size_t>> order(positions.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = {-std::abs(list.Effect(i)), i};
    std::ranges::sort(order);
    for (size_t i = 0; i < order.size(); ++i) positions[i] = order[i].second;
  }
  std::vector<size_t> positions;
};

}  // namespace

size_t CoefficientCount(const Model& model) {
  const size_t intercepts = model.spec.features.intercept.value_or(true) ? 1 : 0;
  return (model.feature_count() + intercepts) * model.output_count();
}

absl::StatusOr<std::vector<Coefficient>> ListCoefficients(const Model& model,
                                                          const CoefficientQuery& query) {
  ASSIGN_OR_RETURN(const InferenceTable table,
                   InferenceTable::Create(model, query.confidence_level));
  const CoefficientList list(model, &table);
  const size_t total = CoefficientCount(model);
  const size_t first = std::min(query.first, total);
  const size_t end = first + std::min(query.count, total - first);
  const EffectOrder* order = query.largest_first ? &model.memo.Get<EffectOrder>(model) : nullptr;
  std::vector<Coefficient> coefficients;
  coefficients.reserve(end - first);
  for (size_t i = first; i < end; ++i) {
    coefficients.push_back(list.At(order ? order->positions[i] : i));
  }
  return coefficients;
}

}  // namespace linserve
