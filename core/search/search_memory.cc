#include "core/search/search_memory.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/linalg/parallel.h"
#include "core/search/term_search.h"

namespace linserve::gam {
namespace {

// Among evenly spaced rows, and no more than `most`.
size_t DistinctValues(const Numbers& cells, const std::vector<uint32_t>& rows, size_t most) {
  std::set<double> values;
  const size_t count = std::min(rows.size(), 4 * most);
  for (size_t i = 0; i < count && values.size() < most; ++i) {
    const double value = cells.values[rows[i * rows.size() / count]];
    if (!std::isnan(value)) values.insert(value);
  }
  return values.size();
}

}  // namespace

void SearchSize::AddTerm(double size, bool solved_directly) {
  coordinates += size;
  largest_term = std::max(largest_term, size);
  if (solved_directly) squares += size * size;
}

// tests/core/fit_limits_test.cc holds this against measured peaks.
double SearchBytes(const Job& job, const SearchSize& size) {
  constexpr double kNumber = sizeof(double);
  const double outputs = job.outputs();
  // Each output has curvatures and two sets of scores in lanes, and the loss takes two numbers. The
  // sketch of a variable holds each distinct value, up to a limit.
  const double rows =
      size.rows * (outputs * (3 * sizeof(Lanes) + 3 * kNumber + sizeof(Lanes) * size.kept_maps) +
                   4 * size.margins + 48 + 48 * CallsAtOnce(size.variables)) +
      16 * size.variables * std::min(size.rows, 16'384.0);
  // A term has seven matrices in lanes, and the table model some copies of the solution.
  const double coordinates = size.coordinates * ((7 * kLanes + 8) * outputs + 16) +
                             CallsAtOnce(size.variables) * size.largest_term * 3 * kLanes * outputs;
  // An inverse and a coupling for each output, and the bases of the margins.
  return rows + kNumber * (coordinates + (2 * outputs + 5) * size.squares);
}

SearchSize ExpectedSize(const Job& job) {
  const TrainingData& data = job.data;
  const size_t rows = data.active.size();
  const auto is_variable = [](const InputColumn& input) {
    return input.type != ColumnType::kText && input.type != ColumnType::kVector;
  };
  const size_t variables = std::ranges::count_if(data.schema, is_variable);
  if (variables == 0) return {};
  SearchSize size{.rows = 1.0 * rows, .variables = 1.0 * variables, .margins = 1.0 * variables};
  if (SelectsCurves(variables, rows)) return size;
  const size_t knots = KnotCount(TermKey::Kind::kCurve, size.rows, variables, job.outputs());
  for (size_t c = 0; c < data.schema.size(); ++c) {
    const InputColumn& input = data.schema[c];
    if (input.type == ColumnType::kCategory) size.AddTerm(input.level_count, false);
    if (input.type == ColumnType::kTimestamp) size.AddTerm(knots + 2, true);
    if (input.type != ColumnType::kNumber) continue;
    const auto& cells = std::get<Numbers>(data.inputs.columns()[c].cells);
    size.AddTerm(DistinctValues(cells, data.active, knots) + 2, true);
  }
  return size;
}

}  // namespace linserve::gam
