#include "core/model/drift_baseline.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/data/spelling.h"
#include "core/features/feature_map.h"
#include "core/model/model.h"

namespace linserve {
namespace {

template <typename T>
bool RisesStrictly(const std::vector<T>& values) {
  return std::ranges::adjacent_find(values, std::greater_equal<>()) == values.end();
}

bool AreDeviations(const std::vector<double>& values, size_t count) {
  return values.size() == count &&
         std::ranges::all_of(values, [](double x) { return x >= 0 && std::isfinite(x); });
}

// Only a classifier's predictions have `classes`, which stand in for edges and levels.
bool IsSoundHistogram(const ColumnBaseline& column, ColumnType type, size_t rows, size_t outputs,
                      size_t classes = 0) {
  const size_t cuts = column.edges.size() + column.levels.size();
  const bool by_contribution = type == ColumnType::kText || type == ColumnType::kVector;
  const auto is_short = [](const std::string& level) {
    return level.size() <= ColumnBaseline::kLongestLevel;
  };
  return (type == ColumnType::kCategory ? column.edges.empty() : column.levels.empty()) &&
         cuts <= (classes > 0 ? 0 : ColumnBaseline::kMostBins) &&
         (column.rest_bins == 1 ||
          (type == ColumnType::kCategory && column.rest_bins == ColumnBaseline::kRestGroups)) &&
         column.counts.size() == (classes > 0 ? classes : cuts + column.rest_bins) + 1 &&
         std::accumulate(column.counts.begin(), column.counts.end(), uint64_t{0}) == rows &&
         AllFinite(column.edges) && RisesStrictly(column.edges) && RisesStrictly(column.levels) &&
         std::ranges::all_of(column.levels, is_short) && std::isfinite(column.least) &&
         std::isfinite(column.most) && column.least <= column.most && column.usual_novel <= rows &&
         AreDeviations(column.deviations, by_contribution ? outputs : 0);
}

absl::Status BaselineMismatch(const std::string& part) {
  return InvalidArgument("the model's drift_baseline does not match {}; it may be left out", part);
}

}  // namespace

absl::Status DriftBaseline::Check(const Model& model) const {
  const size_t outputs = model.output_count();
  if (rows == 0 || columns.size() != model.schema.size()) return BaselineMismatch("its inputs");
  for (size_t c = 0; c < columns.size(); ++c) {
    if (IsSoundHistogram(columns[c], model.schema[c].type, rows, outputs)) continue;
    return BaselineMismatch("the input " + Quoted(model.schema[c].name));
  }
  const double probability = confidence.value_or(0);
  const bool sound =
      IsSoundHistogram(prediction, ColumnType::kNumber, rows, outputs, model.classes.size()) &&
      contributions.size() == outputs * columns.size() && AllFinite(contributions) &&
      AreDeviations(score_deviations, outputs) &&
      confidence.has_value() == model.HasProbabilities() && probability >= 0 && probability <= 1;
  return sound ? absl::OkStatus() : BaselineMismatch("its outputs");
}

}  // namespace linserve
