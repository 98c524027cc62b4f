#include "core/prepare/reading_memory.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "core/linalg/parallel.h"

namespace linserve {
namespace {

constexpr double kBytesToCountALevel = 200;

// The share of distinct values in a sample, which is seldom below their share in all rows.
template <typename T>
double DistinctShare(const Buffer<T>& values) {
  std::set<double> distinct;
  const size_t count = std::min<size_t>(values.size(), 2048);
  for (size_t i = 0; i < count; ++i) {
    const auto value = static_cast<double>(values[i * values.size() / count]);
    if (!std::isnan(value)) distinct.insert(value);
  }
  return static_cast<double>(distinct.size()) / static_cast<double>(std::max<size_t>(count, 1));
}

// Columns that are read as levels even if they hold numbers.
std::set<std::string> SpelledColumns(const Spec& spec) {
  std::set<std::string> names = {spec.validation.group_column, spec.inference.cluster_column,
                                 spec.inference.second_cluster_column};
  names.insert(spec.absorb_columns.begin(), spec.absorb_columns.end());
  for (const ColumnSpec& column : spec.inputs.columns) {
    if (column.type == ColumnType::kCategory || column.type == ColumnType::kText) {
      names.insert(column.name);
    }
  }
  if (spec.task == Task::kClassification) names.insert(spec.targets.begin(), spec.targets.end());
  return names;
}

ReadingMemory MemoryOfColumn(const Cells& cells, double rows, bool spelled, bool markers) {
  // Its name and type in the schema, the spec and the table, and its moments.
  constexpr double kBytesInColumn = 900;
  ReadingMemory memory{.kept = kBytesInColumn, .passing = 8 * rows};
  const auto* numbers = std::get_if<Numbers>(&cells);
  const auto* integers = std::get_if<Integers>(&cells);
  if (const auto* strings = std::get_if<Strings>(&cells)) {
    // Unless they are declared as levels, they may turn out to be numbers or times.
    memory.kept += (spelled ? 4 : 9) * rows;
    memory.passing += kBytesToCountALevel * strings->dictionary.size();
  } else if (spelled && (numbers != nullptr || integers != nullptr)) {
    const double levels = rows * (numbers != nullptr ? DistinctShare(numbers->values)
                                                     : DistinctShare(integers->values));
    memory.kept += 4 * rows + 2 * sizeof(std::string) * levels;
    memory.passing += kBytesToCountALevel * levels;
  } else if (integers != nullptr || (numbers != nullptr && markers)) {
    memory.kept += 8 * rows;
  } else if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    memory.kept += 16.0 * dense->width;
    memory.passing += (64 + 64 * CallsAtOnce(4)) * static_cast<double>(dense->width);
  }
  return memory;
}

}  // namespace

ReadingMemory MemoryToRead(const Table& table, const Spec& spec) {
  const double rows = table.rows();
  const double targets = spec.targets.size();
  const std::set<std::string> spelled = SpelledColumns(spec);
  // Targets, weights, offsets, the active rows and their groups.
  ReadingMemory all{.kept = rows * (8 * targets + 28), .passing = rows * (8 * targets + 16)};
  std::vector<double> passing;
  for (const Column& column : table.columns()) {
    const ReadingMemory own = MemoryOfColumn(column.cells, rows, spelled.contains(column.name),
                                             !spec.inputs.missing_markers.empty());
    all.kept += own.kept;
    all.passing += 1000;  // what is found of it, until all columns are read
    passing.push_back(own.passing);
  }
  std::ranges::sort(passing, std::greater());
  passing.resize(static_cast<size_t>(CallsAtOnce(static_cast<double>(passing.size()))));
  for (const double bytes : passing) all.passing += bytes;
  return all;
}

}  // namespace linserve
