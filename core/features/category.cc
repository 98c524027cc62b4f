#include "core/features/category.h"

#include <algorithm>

#include "core/data/levels.h"
#include "core/data/spelling.h"

namespace linserve {
namespace {

absl::Status ReportUnseenLevels(const MapInputs& inputs, size_t column, const Strings& cells,
                                std::span<const int32_t> levels) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> unseen;
  size_t first = 0;
  for (size_t row = 0; row < levels.size() && unseen.size() < kMostNamed; ++row) {
    if (levels[row] != kUnseenLevel || cells.codes[row] < 0) continue;
    if (unseen.empty()) first = row;
    const std::string& name = cells.dictionary[cells.codes[row]];
    if (std::ranges::find(unseen, name) == unseen.end()) unseen.push_back(name);
  }
  if (unseen.empty()) return absl::OkStatus();
  const std::string which = unseen.size() == 1 ? "a level that training never saw,"
                                               : "levels that training never saw, such as";
  return inputs.ReportUnseen(
      column,
      fmt::format("{} {} (first in row {})", which, QuotedList(unseen), inputs.RowNumber(first)),
      "such cells are scored as no level");
}

}  // namespace

Axis LevelAxis(size_t column, const InputColumn& input, const Tally& levels, bool has_missing) {
  const Strings cells = CellsOf(levels);
  const Levels sorted =
      SortedLevels(cells, std::vector<double>(levels.size(), 1), input.numeric_levels);
  std::vector<std::string> names(sorted.names.begin(), sorted.names.end());
  if (!input.first_levels.empty()) {
    const Vocabulary first(input.first_levels);
    // A level that is not listed has the position -1, which as an unsigned number sorts last.
    std::ranges::stable_sort(names, {}, [&](const std::string& name) {
      return static_cast<uint32_t>(first.Find(name));
    });
  }
  return {.column = column,
          .kind = AxisKind::kLevels,
          .levels = Vocabulary(std::move(names)),
          .missing_slot = has_missing};
}

absl::Status BuildCategory(const Axis& axis, const MapInputs& inputs,
                           std::vector<FeatureBlock>& blocks) {
  const size_t column = axis.column;
  const auto& cells = std::get<Strings>(inputs.column(column).cells);
  constexpr int32_t kNotLookedUp = -3;
  std::vector<int32_t> by_code(cells.dictionary.size() + 1, kNotLookedUp);
  by_code[0] = axis.missing_slot ? static_cast<int32_t>(axis.levels.size()) : -1;
  std::vector<int32_t> codes(inputs.rows());
  for (size_t row = 0; row < codes.size(); ++row) {
    int32_t& level = by_code[cells.codes[row] + 1];
    if (level == kNotLookedUp) {
      level = axis.levels.FindLevel(cells.dictionary[cells.codes[row]]);
      if (level == kMissingLevel && axis.missing_slot) level = by_code[0];
    }
    codes[row] = level;
  }
  if (inputs.warnings != nullptr) RETURN_IF_ERROR(ReportUnseenLevels(inputs, column, cells, codes));
  if (!axis.missing_slot && std::ranges::find(by_code, kMissingLevel) != by_code.end()) {
    RETURN_IF_ERROR(
        inputs.ReportMissing(column, std::ranges::find(codes, kMissingLevel) - codes.begin()));
    std::ranges::replace(codes, kMissingLevel, -1);
  }
  blocks.emplace_back(CategoricalBlock{axis.slots(), std::move(codes)});
  return absl::OkStatus();
}

}  // namespace linserve
