#include "core/prepare/suspect_inputs.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/prepare/formula_leak.h"

namespace linserve {
namespace {

using RowList = std::span<const uint32_t>;

// In fewer rows, any of these patterns may be chance.
constexpr size_t kFewestRowsToSuspect = 20;
constexpr size_t kSuspectSampleRows = 256;
constexpr double kLeakingSquaredCorrelation = 0.9999;
constexpr size_t kRowsInLeakingLevel = 5;

// Rising whole numbers, with room for the gaps that a held-out split leaves. A short run that
// starts high is more likely to be years.
bool CountsRows(const Buffer<double>& values) {
  const auto rows = static_cast<double>(values.size());
  if (rows < 10 || !(values[values.size() - 1] - values[0] < 2 * rows)) return false;
  if (values[0] < 0 || (values[0] > 5 && rows < 200)) return false;
  for (size_t row = 1; row < values.size(); ++row) {
    if (!(values[row] > values[row - 1]) || values[row] != std::trunc(values[row])) return false;
  }
  return true;
}

// Whether target `k` is a straight line in x, all but exactly.
bool IsLineOf(const Buffer<double>& x, const TrainingData& data, size_t k, RowList rows) {
  // The wider exponent of long double holds the square of any double.
  long double n = 0, mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0;
  for (const uint32_t row : rows) {
    if (std::isnan(x[row])) continue;
    const double y = data.responses.targets(row, static_cast<Index>(k));
    const long double dx = x[row] - mean_x;
    const long double dy = y - mean_y;
    n += 1;
    mean_x += dx / n;
    mean_y += dy / n;
    xx += dx * (x[row] - mean_x);
    yy += dy * (y - mean_y);
    xy += dx * (y - mean_y);
  }
  return 2 * n > rows.size() && xx > 0 && yy > 0 &&
         xy / xx * (xy / yy) > kLeakingSquaredCorrelation;
}

// Whether each class keeps to a range of x that no other class enters.
bool SeparatesClasses(const Buffer<double>& x, const TrainingData& data, RowList rows) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<std::pair<double, double>> ranges(data.classes.size(), {kInfinity, -kInfinity});
  size_t present = 0;
  for (const uint32_t row : rows) {
    if (std::isnan(x[row])) continue;
    auto& [least, most] = ranges[data.ClassOf(row)];
    least = std::min(least, x[row]);
    most = std::max(most, x[row]);
    ++present;
  }
  std::erase_if(ranges, [](const auto& range) { return range.first > range.second; });
  std::ranges::sort(ranges);
  const auto overlap = [](const auto& a, const auto& b) { return a.second >= b.first; };
  // A sample may miss all but one class.
  const bool several = ranges.size() > 1 || rows.size() < data.active.size();
  return several && 2 * present > rows.size() &&
         std::ranges::adjacent_find(ranges, overlap) == ranges.end();
}

// Whether the rows of each level share one value of target `k`, which is not the same for all.
bool LevelsFixTarget(const Strings& cells, const TrainingData& data, size_t k, RowList rows) {
  const auto target_of = [&](uint32_t row) {
    return data.responses.targets(row, static_cast<Index>(k));
  };
  const auto agree = [&](const auto& level_of, size_t levels) {
    std::vector<double> seen(levels + 1, std::nan(""));
    return std::ranges::all_of(rows, [&](uint32_t row) {
      double& value = seen[level_of(cells.codes[row]) + 1];
      if (std::isnan(value)) value = target_of(row);
      return value == target_of(row);
    });
  };
  // Codes alone clear most columns. Only then are repeats in the dictionary merged.
  if (!agree(std::identity(), cells.dictionary.size())) return false;
  const Levels levels = CountLevels(cells, data.weights());
  return agree([&](int32_t code) { return levels.Of(code); }, levels.names.size()) &&
         std::ranges::any_of(data.active,
                             [&](uint32_t row) { return target_of(row) != target_of(rows[0]); });
}

bool GivesTargetAway(const InputColumn& input, const Cells& cells, const TrainingData& data,
                     size_t k, RowList rows) {
  if (input.type == ColumnType::kCategory) {
    return input.level_count * kRowsInLeakingLevel <= data.active.size() &&
           LevelsFixTarget(std::get<Strings>(cells), data, k, rows);
  }
  if (input.type != ColumnType::kNumber) return false;
  const Buffer<double>& x = std::get<Numbers>(cells).values;
  if (data.classes.empty()) return IsLineOf(x, data, k, rows);
  return data.classes.size() * kRowsInLeakingLevel <= data.active.size() &&
         SeparatesClasses(x, data, rows);
}

}  // namespace

void WarnOfSuspectInputs(const Watch& watch, TrainingData& data) {
  if (data.schema.size() < 2) return;
  // A sample clears nearly every column without a pass over it.
  std::vector<uint32_t> sample(std::min(kSuspectSampleRows, data.active.size()));
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = data.active[i * data.active.size() / sample.size()];
  }
  for (size_t i = 0; i < data.schema.size(); ++i) {
    if (watch.Cancelled()) return;
    const InputColumn& input = data.schema[i];
    const Cells& cells = data.inputs.columns()[i].cells;
    if (input.operand_only) continue;
    if (input.type == ColumnType::kNumber && input.name != data.spec.validation.time_column &&
        CountsRows(std::get<Numbers>(cells).values)) {
      data.warnings.push_back({WarningReason::kRowCounter,
                               fmt::format("column {} counts the rows", Quoted(input.name)),
                               {input.name},
                               {{"unless their order matters, leave it out", "inputs.drop"}}});
    }
    if (sample.size() < kFewestRowsToSuspect) continue;
    for (size_t k = 0; k < data.spec.targets.size(); ++k) {
      if (!GivesTargetAway(input, cells, data, k, sample) ||
          !GivesTargetAway(input, cells, data, k, data.active)) {
        continue;
      }
      data.warnings.push_back(
          {WarningReason::kTargetLeak,
           fmt::format("column {} alone gives the target {} away", Quoted(input.name),
                       Quoted(data.spec.targets[k])),
           {input.name},
           {{"if it is not known before the target is, leave it out", "inputs.drop"}}});
      break;
    }
  }
  if (std::ranges::count(data.warnings, WarningReason::kTargetLeak, &Warning::reason) > 0) return;
  if (std::optional<Warning> leak = FindFormulaLeak(data))
    data.warnings.push_back(*std::move(leak));
}

}  // namespace linserve
