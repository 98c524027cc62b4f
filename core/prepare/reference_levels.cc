#include "core/prepare/reference_levels.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/linalg/parallel.h"
#include "core/loss/family.h"

namespace linserve {
namespace {

// A mean of fewer rows would add more noise to every contrast than a level ten times as large has.
constexpr double kFewestRowsInReference = 10;

struct LevelSample {
  double rows = 0;
  double least = HUGE_VAL;  // of the first target
  double most = -HUGE_VAL;
};

// Whether an unpenalised fit would give the level an infinite score.
bool IsExtreme(const LevelSample& level, const TrainingData& data, const Family& family) {
  if (level.least < level.most) return false;
  if (!data.classes.empty()) return true;
  return family.may_separate() && (level.most == 0 || (family.logit_link && level.most == 1));
}

// `sizes` has the rows of each level, or 0 for one that cannot be a reference.
void PutLargestFirstIfThin(const Levels& levels, const std::vector<double>& sizes, size_t column,
                           TrainingData& data) {
  InputColumn& input = data.schema[column];
  if (sizes.empty() || sizes[0] >= kFewestRowsInReference || !input.first_levels.empty()) return;
  const auto largest = std::ranges::max_element(sizes);
  if (*largest <= (sizes[0] <= 1 ? sizes[0] : kFewestRowsInReference * sizes[0])) return;
  input.first_levels = {std::string(levels.names[largest - sizes.begin()])};
  // The resolved spec declares the schema's columns first, and in its order.
  data.spec.inputs.columns[column].levels = input.first_levels;
}

// Returns whether any level is extreme.
bool ChooseReference(const Family& family, size_t column, TrainingData& data) {
  const auto& cells = std::get<Strings>(data.inputs.columns()[column].cells);
  const Levels levels = SortedLevels(cells, data.weights(), data.schema[column].numeric_levels);
  std::vector<LevelSample> samples(levels.names.size());
  const bool counted = data.spec.inference.weights_are == WeightMeaning::kFrequency;
  for (const uint32_t row : data.active) {
    if (cells.codes[row] < 0) continue;
    LevelSample& level = samples[levels.Of(cells.codes[row])];
    level.rows += counted ? data.weights()[row] : 1;
    level.least = std::min(level.least, data.responses.targets(row, 0));
    level.most = std::max(level.most, data.responses.targets(row, 0));
  }
  std::vector<double> sizes(samples.size());
  std::ranges::transform(samples, sizes.begin(), [&](const LevelSample& level) {
    return IsExtreme(level, data, family) ? 0 : level.rows;
  });
  PutLargestFirstIfThin(levels, sizes, column, data);
  return std::ranges::count(sizes, 0) > 0;
}

Family FamilyOf(const TrainingData& data) {
  LossSpec loss = data.spec.loss;
  ResolveFamily(data.classes.size(), loss);
  return Family(loss);
}

// Whether standard errors or a rating table will compare this input's levels.
bool ComparesLevels(const Spec& spec, const Family& family, const InputColumn& input) {
  const bool unpenalised =
      std::ranges::count(spec.penalty.lambdas, 0) > 0 || !spec.absorb_columns.empty();
  return input.level_count > 0 && !spec.absorbs(input.name) &&
         (unpenalised || family.linked() || family.log_target());
}

}  // namespace

void ChooseReferenceLevels(TrainingData& data) {
  const Family family = FamilyOf(data);
  std::vector<uint8_t> extreme(data.schema.size());
  ParallelFor(data.schema.size(), [&](size_t c) {
    if (ComparesLevels(data.spec, family, data.schema[c]))
      extreme[c] = ChooseReference(family, c, data);
  });
  data.has_extreme_level = std::ranges::count(extreme, 1) > 0;
}

absl::Status ChooseReferenceLevels(const ColumnSampler& sample_of, TrainingData& data) {
  const Family family = FamilyOf(data);
  for (size_t c = 0; c < data.schema.size(); ++c) {
    if (!ComparesLevels(data.spec, family, data.schema[c])) continue;
    ASSIGN_OR_RETURN(const ColumnSample sample, sample_of(data.schema[c].name));
    const Converter converter(sample.table, data.spec.inputs.missing_markers);
    ASSIGN_OR_RETURN(const Strings cells, converter.ToStrings(sample.table.columns()[0], false));
    const Levels levels = SortedLevels(cells, sample.counts, data.schema[c].numeric_levels);
    if (levels.counts.size() < 2) continue;
    PutLargestFirstIfThin(levels, levels.counts, c, data);
    data.has_extreme_level |=
        family.may_separate() && std::ranges::min(levels.counts) < kFewestRowsInReference;
  }
  return absl::OkStatus();
}

}  // namespace linserve
