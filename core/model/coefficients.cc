#include "core/model/coefficients.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

namespace linserve {
namespace {

// Finds coefficients by their position: each output in turn, with its intercept first.
class CoefficientList {
 public:
  CoefficientList(const Model& model, const InferenceTable& table)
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
        table_.OutputName(k), table_.FeatureName(j),
        j == model_.feature_count() ? model_.intercepts[k] : model_.coefficients[Cell(position)],
        Effect(position)};
    // Softmax's errors belong to contrasts between classes, which these coefficients are not.
    if (model_.spec.loss.multiclass != Multiclass::kSoftmax)
      coefficient.inference = table_.At(j, k);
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
  const InferenceTable& table_;
  size_t skipped_;  // 1 if there is no intercept
  size_t per_output_;
};

// The positions of the coefficients, of which those from `first` to `end` are in their places when
// ranked from the largest effect down.
std::vector<uint32_t> RankByEffect(const CoefficientList& list, size_t total, size_t first,
                                   size_t end) {
  std::vector<uint32_t> positions(total);
  std::iota(positions.begin(), positions.end(), 0);
  const auto rank = [&](uint32_t at) { return std::pair(-std::abs(list.Effect(at)), at); };
  if (first > 0) std::ranges::nth_element(positions, positions.begin() + first, {}, rank);
  std::ranges::partial_sort(positions.begin() + first, positions.begin() + end, positions.end(), {},
                            rank);
  return positions;
}

}  // namespace

size_t CoefficientCount(const Model& model) {
  const size_t intercepts = model.spec.features.intercept.value_or(true) ? 1 : 0;
  return (model.feature_count() + intercepts) * model.output_count();
}

absl::StatusOr<std::vector<Coefficient>> ListCoefficients(const Model& model,
                                                          const CoefficientQuery& query) {
  ASSIGN_OR_RETURN(const InferenceTable table,
                   InferenceTable::Create(model, query.confidence_level));
  const CoefficientList list(model, table);
  const size_t total = CoefficientCount(model);
  const size_t first = std::min(query.first, total);
  const size_t end = first + std::min(query.count, total - first);
  std::vector<uint32_t> ranked;
  if (query.largest_first) ranked = RankByEffect(list, total, first, end);
  std::vector<Coefficient> coefficients;
  coefficients.reserve(end - first);
  for (size_t i = first; i < end; ++i) {
    coefficients.push_back(list.At(query.largest_first ? ranked[i] : i));
  }
  return coefficients;
}

}  // namespace linserve
