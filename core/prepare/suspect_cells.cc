#include "core/prepare/suspect_cells.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/data/unicode.h"
#include "core/features/means.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// The thresholds here raise no warning on the public tables of tests/python/test_silent_faults.py,
// whose nearest misses are a top code of 99999 at 2.4 times the next value, and -1 just below 1,
// 2, 3.
constexpr size_t kFewestCellsToJudge = 20;
constexpr size_t kSampledCells = 1024;
constexpr size_t kFewestCodedCells = 3;
constexpr double kSpacingsBelowCode = 10;  // the gap, in usual gaps between distinct values
constexpr double kRatioAboveCode = 3;
constexpr double kWildRatio = 10;  // to the next farthest cell's distance from the median

// A column of numbers, with a sorted sample of the rows that take part.
struct NumberColumn {
  const std::string& name;
  std::span<const double> values;
  std::span<const uint32_t> rows;
  std::vector<double> sample;
};

std::vector<double> SortedSample(std::span<const double> values, std::span<const uint32_t> rows) {
  std::vector<double> sample;
  const size_t size = std::min(kSampledCells, rows.size());
  for (size_t i = 0; i < size; ++i) {
    const double value = values[rows[i * rows.size() / size]];
    if (!std::isnan(value)) sample.push_back(value);
  }
  std::ranges::sort(sample);
  return sample;
}

// 99, 999.9 and so on, and of negative numbers also -1, -200, -88 and -999.25.
bool LooksLikeCode(double value) {
  const std::string digits = ShortestForm(std::abs(value));
  if (digits.find_first_not_of("9.") == std::string::npos) return value < 0 || value >= 99;
  return value <= -1 &&
         (digits.starts_with("999") || digits.find_first_not_of('0', 1) == std::string::npos ||
          digits.find_first_not_of(digits[0]) == std::string::npos);
}

// Whether `code`, at one end of the sample, recurs and stands well apart from all other cells.
bool IsMissingCode(const NumberColumn& column, double code) {
  if (!LooksLikeCode(code)) return false;
  std::vector<double> others = column.sample;
  others.erase(std::unique(others.begin(), others.end()), others.end());
  std::erase(others, code);
  if (others.size() < 3) return false;
  std::vector<double> gaps;
  for (size_t i = 1; i < others.size(); ++i) gaps.push_back(others[i] - others[i - 1]);
  std::ranges::sort(gaps);
  size_t count = 0;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const uint32_t row : column.rows) {
    const double value = column.values[row];
    count += value == code;
    if (value == code || std::isnan(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (count < kFewestCodedCells) return false;
  if (code > 0) return most * kRatioAboveCode <= code;
  return least >= (code > -9 ? 0 : code / 2) &&
         least - code >= kSpacingsBelowCode * gaps[gaps.size() / 2];
}

// What one column shows. A code explains what would otherwise be wild cells.
struct Finding {
  std::optional<double> code;
  std::optional<Warning> warning;
  std::vector<uint32_t> wild_rows;
  std::optional<NumberRange> range;
};

// Finds the few cells, at most one in a hundred, that dwarf all the others.
void FindWildCells(const NumberColumn& column, Finding& finding) {
  const auto few_of = [](size_t count) { return std::max<size_t>(2, count / 100); };
  const double median = column.sample[column.sample.size() / 2];
  std::vector<double> distances;
  distances.reserve(column.sample.size());
  for (const double value : column.sample) distances.push_back(std::abs(value - median));
  std::ranges::sort(distances, std::greater());
  const double bound = kWildRatio * distances[few_of(distances.size())];
  if (bound == 0 || std::max(finding.range->most - median, median - finding.range->least) < bound)
    return;
  std::vector<std::pair<double, uint32_t>> far;
  double farthest_other = 0;
  for (const uint32_t row : column.rows) {
    const double distance = std::abs(column.values[row] - median);
    if (distance >= bound) {
      far.emplace_back(-distance, row);
    } else if (distance > farthest_other) {
      farthest_other = distance;
    }
  }
  std::ranges::sort(far);
  const auto next_after = [&](size_t count) {
    return count < far.size() ? -far[count].first : farthest_other;
  };
  size_t count = std::min(far.size(), few_of(column.rows.size()));
  while (count > 0 && -far[count - 1].first < kWildRatio * next_after(count)) --count;
  if (count == 0) return;
  for (size_t i = 0; i < count; ++i) finding.wild_rows.push_back(far[i].second);
  const size_t row = far[0].second;
  const std::string cell = ShortestForm(column.values[row]);
  finding.warning = {
      WarningReason::kWildCell,
      fmt::format(
          "column {}, row {}: {}{} far from the other cells, which lie within {:.3g} of {:.3g}",
          Quoted(column.name), row + 1, cell,
          count == 1 ? " is" : fmt::format(" and {} more are", count - 1), next_after(count),
          median),
      {column.name},
      {{"correct the cell"}, {"mark it as missing", "inputs.missing_markers", cell}},
      row + 1};
}

// What is left of a level without its letter case, its width, and stray spaces and punctuation.
// Signs stay, since they tell A+ from A- and C from C#.
std::string BareSpelling(std::string_view level) {
  std::string bare = FoldedText(level);
  absl::RemoveExtraAsciiWhitespace(&bare);
  bare.erase(bare.find_last_not_of(" .,;:!\"'") + 1);
  bare.erase(0, bare.find_first_not_of(" \"'"));
  return bare;
}

std::optional<Warning> FindSimilarLevels(const std::string& name,
                                         std::span<const std::string_view> levels, bool declared) {
  constexpr size_t kMostLevelsCompared = 10'000;  // beyond that, they are names or identifiers
  if (levels.size() > kMostLevelsCompared) return std::nullopt;
  std::map<std::string, std::string_view> spellings;
  for (const std::string_view level : levels) {
    const auto [known, added] = spellings.try_emplace(BareSpelling(level), level);
    if (added || known->first.empty()) continue;
    // Declaring a category is how a user keeps letter case apart.
    const bool by_case = ComposedText(level) != ComposedText(known->second) &&
                         LowercaseText(level) == LowercaseText(known->second);
    if (declared && by_case) continue;
    return Warning{WarningReason::kSimilarLevels,
                   fmt::format("column {} has the separate levels {} and {}, which look like one",
                               Quoted(name), Quoted(known->second), Quoted(level)),
                   {name},
                   {{"if they are, spell them alike"}}};
  }
  return std::nullopt;
}

// `of_all` is the range of every row, if that is known.
Finding JudgeNumbers(const std::string& name, std::span<const double> values,
                     const TrainingData& data, std::optional<NumberRange> of_all = std::nullopt) {
  const NumberColumn column{name, values, data.active, SortedSample(values, data.active)};
  NumberRange range{HUGE_VAL, -HUGE_VAL};
  if (of_all && data.active.size() == values.size()) {
    range = *of_all;
  } else {
    WidenRange(values, data.weights(), range);
  }
  Finding finding{.range = range};
  if (column.sample.size() < kFewestCellsToJudge) return finding;
  for (const double end : {column.sample.front(), column.sample.back()}) {
    if (IsMissingCode(column, end)) finding.code = end;
  }
  if (!finding.code) FindWildCells(column, finding);
  return finding;
}

// Judges each row's largest element. Beyond a few million elements the pass would slow the fit.
Finding JudgeVectors(const std::string& name, const Cells& cells, const TrainingData& data) {
  constexpr size_t kMostElements = size_t{1} << 22;
  const auto* dense = std::get_if<DenseVectors>(&cells);
  const auto* sparse = std::get_if<SparseVectors>(&cells);
  const size_t rows = data.inputs.rows();
  if (dense != nullptr ? rows * dense->width > kMostElements
                       : sparse == nullptr || sparse->values.size() > kMostElements) {
    return {};
  }
  std::vector<double> largest(rows);
  const auto take = [&](uint32_t row, const auto& values, size_t begin, size_t end) {
    double most = 0;
    for (size_t i = begin; i < end; ++i)
      most = std::abs(values[i]) > most ? std::abs(values[i]) : most;
    largest[row] = most;
  };
  for (const uint32_t row : data.active) {
    if (dense == nullptr) {
      take(row, sparse->values, sparse->row_starts[row], sparse->row_starts[row + 1]);
    } else if (dense->floats.empty()) {
      take(row, dense->doubles, row * dense->width, (row + 1) * dense->width);
    } else {
      take(row, dense->floats, row * dense->width, (row + 1) * dense->width);
    }
  }
  Finding finding = JudgeNumbers(name, largest, data);
  if (!finding.warning) return {};
  finding.warning->remedies.resize(1);  // markers do not apply to elements
  return {.warning = std::move(finding.warning), .wild_rows = std::move(finding.wild_rows)};
}

Finding JudgeInput(size_t i, const Spec& given, const TrainingData& data) {
  const InputColumn& input = data.schema[i];
  const Cells& cells = data.inputs.columns()[i].cells;
  if (input.type == ColumnType::kNumber)
    return JudgeNumbers(input.name, std::get<Numbers>(cells).values, data, input.range);
  if (input.type == ColumnType::kVector) return JudgeVectors(input.name, cells, data);
  if (input.type != ColumnType::kCategory || input.numeric_levels) return {};
  const Buffer<std::string>& dictionary = std::get<Strings>(cells).dictionary;
  const bool declared = std::ranges::count(given.inputs.columns, input.name, &ColumnSpec::name) > 0;
  // The dictionary alone clears nearly every column, without a pass over the rows.
  if (dictionary.size() == input.level_count &&
      !FindSimilarLevels(input.name,
                         std::vector<std::string_view>(dictionary.begin(), dictionary.end()),
                         declared)) {
    return {};
  }
  return {.warning = FindSimilarLevels(
              input.name, CountLevels(std::get<Strings>(cells), data.weights()).names, declared)};
}

Finding JudgeTarget(size_t k, const TrainingData& data) {
  const std::string& name = data.spec.targets[k];
  if (data.classes.empty()) {
    const Matrix& targets = data.responses.targets;
    const Vector values = targets.col(static_cast<Index>(k));
    return JudgeNumbers(name, {values.data(), static_cast<size_t>(values.size())}, data);
  }
  return {
      .warning = FindSimilarLevels(
          name, std::vector<std::string_view>(data.classes.begin(), data.classes.end()), false)};
}

void WarnOfMissingHeader(TrainingData& data) {
  const std::string& name = data.spec.targets[0];
  const std::optional<double> number = ParseNumber(name);
  const bool is_label = std::ranges::count(data.classes, name) > 0;
  // pandas numbers the columns of a matrix, and "y" is as good a label as it is a name.
  const auto is_position = [](const InputColumn& input) {
    return input.name.find_first_not_of("0123456789") == std::string::npos;
  };
  if (number && std::ranges::all_of(data.schema, is_position) && is_position({.name = name}))
    return;
  const auto is_number = [](const InputColumn& input) {
    return ParseNumber(input.name).has_value();
  };
  const bool is_value =
      data.classes.empty() && number && std::ranges::any_of(data.schema, is_number);
  if (name == "y" || (!is_label && !is_value)) return;
  data.warnings.push_back(
      {WarningReason::kHeaderIsData,
       fmt::format("the target's name, {}, is {}: the header may be a row of data, or be repeated "
                   "among the rows",
                   Quoted(name),
                   is_label ? "also one of its labels" : "a number, as are other names"),
       {name},
       {{"if the file has no header, name its columns"}}});
}

}  // namespace

void InspectCells(const Spec& given, const Watch& watch, TrainingData& data) {
  const size_t inputs = data.schema.size();
  std::vector<Finding> findings(inputs + data.spec.targets.size());
  ParallelFor(findings.size(), watch, [&](size_t i) {
    findings[i] = i < inputs ? JudgeInput(i, given, data) : JudgeTarget(i - inputs, data);
  });
  constexpr size_t kMostColumnsWarnedOf = 10;
  std::map<double, std::vector<std::string>> coded;
  for (size_t i = 0, warned = 0; i < findings.size(); ++i) {
    Finding& finding = findings[i];
    if (i < inputs) data.schema[i].range = finding.range;
    data.wild_rows.insert(data.wild_rows.end(), finding.wild_rows.begin(), finding.wild_rows.end());
    if (finding.code)
      coded[*finding.code].push_back(i < inputs ? data.schema[i].name
                                                : data.spec.targets[i - inputs]);
    if (finding.warning && warned++ < kMostColumnsWarnedOf)
      data.warnings.push_back(*std::move(finding.warning));
  }
  std::ranges::sort(data.wild_rows);
  // So many rows are no accident, and validation must not be blind to them.
  if (data.wild_rows.size() > std::max<size_t>(2, data.active.size() / 20)) data.wild_rows.clear();
  for (auto& [code, columns] : coded) {
    std::string message = fmt::format(
        "{} recurs in {} {}, far from the other cells, like a code for a missing value",
        ShortestForm(code), columns.size() == 1 ? "column" : "the columns", QuotedList(columns));
    data.warnings.push_back(
        {WarningReason::kMissingCode,
         std::move(message),
         std::move(columns),
         {{"if it is one, mark it as missing", "inputs.missing_markers", ShortestForm(code)}}});
  }
  WarnOfMissingHeader(data);
}

}  // namespace linserve
