#include "core/prepare/formula_leak.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <Eigen/Cholesky>

#include "core/data/spelling.h"

namespace linserve {
namespace {

// The search costs the cube of the columns, and at this many about a millisecond.
constexpr size_t kMostFormulaColumns = 128;
constexpr double kUnexplainedShare = 1e-9;

struct FormulaColumn {
  const std::string* name;
  const double* values;
};

// Evenly spread rows in which no column is missing, with the target last. Centred, and of unit
// norm.
Matrix StandardSample(const TrainingData& data, std::span<const FormulaColumn> columns,
                      Index target, size_t size) {
  size = std::min(size, data.active.size());
  const Index width = std::ssize(columns);
  Matrix sample(size, width + 1);
  Index kept = 0;
  for (size_t i = 0; i < size; ++i) {
    const uint32_t row = data.active[i * data.active.size() / size];
    for (Index j = 0; j < width; ++j) sample(kept, j) = columns[j].values[row];
    sample(kept, width) = data.responses.targets(row, target);
    kept += !sample.row(kept).hasNaN();
  }
  sample.conservativeResize(kept, width + 1);
  for (Index j = 0; kept > 0 && j <= width; ++j) {
    sample.col(j).array() -= sample(0, j);  // leaves a constant column exactly zero
    sample.col(j).array() -= sample.col(j).mean();
    if (const double norm = sample.col(j).stableNorm(); norm > 0) sample.col(j) /= norm;
  }
  return sample;
}

// The columns in the formula, or none if least squares leaves a residual.
std::vector<FormulaColumn> UsedColumns(const TrainingData& data,
                                       std::span<const FormulaColumn> columns, Index target,
                                       size_t size) {
  const Matrix sample = StandardSample(data, columns, target, size);
  const Index width = std::ssize(columns);
  if (sample.rows() < 2 * width + 12) return {};
  const Matrix gram = sample.transpose() * sample;
  const Matrix damped = gram.topLeftCorner(width, width) + 1e-11 * Matrix::Identity(width, width);
  const Vector effects = damped.llt().solve(gram.col(width).head(width));
  if (!((sample.leftCols(width) * effects - sample.col(width)).squaredNorm() < kUnexplainedShare))
    return {};
  std::vector<FormulaColumn> used;
  for (Index j = 0; j < width; ++j) {
    if (std::abs(effects[j]) > 1e-4 * effects.cwiseAbs().maxCoeff()) used.push_back(columns[j]);
  }
  return used;
}

}  // namespace

Warning FormulaLeak(const std::string& names, std::vector<std::string> columns,
                    const std::string& target) {
  return {WarningReason::kTargetLeak,
          fmt::format("{} give the target {} away exactly", names, Quoted(target)),
          std::move(columns),
          {{"if they are not known before it, leave them out", "inputs.drop"}}};
}

std::optional<Warning> FindFormulaLeak(const TrainingData& data) {
  constexpr size_t kConfirmingRows = 10'000;
  std::vector<FormulaColumn> columns;
  size_t inputs = 0;
  for (size_t i = 0; i < data.schema.size(); ++i) {
    if (data.schema[i].operand_only) continue;
    ++inputs;
    const auto* numbers = std::get_if<Numbers>(&data.inputs.columns()[i].cells);
    if (numbers != nullptr) columns.push_back({&data.schema[i].name, numbers->values.data()});
  }
  if (!data.classes.empty() || columns.empty() || columns.size() > kMostFormulaColumns)
    return std::nullopt;
  // A column with gaps would cost the sample its rows.
  const std::span first_rows =
      std::span(data.active).first(std::min<size_t>(data.active.size(), 100));
  std::erase_if(columns, [&](const FormulaColumn& column) {
    return std::ranges::count_if(first_rows,
                                 [&](uint32_t row) { return std::isnan(column.values[row]); }) > 10;
  });
  for (Index k = 0; !columns.empty() && k < data.responses.targets.cols(); ++k) {
    std::vector<FormulaColumn> used = UsedColumns(data, columns, k, 3 * columns.size() + 100);
    if (!used.empty()) used = UsedColumns(data, used, k, kConfirmingRows);
    if (used.empty() || used.size() == inputs) continue;
    std::vector<std::string> names;
    names.reserve(used.size());
    for (const FormulaColumn& column : used) names.push_back(*column.name);
    return FormulaLeak(QuotedList(names), names, data.spec.targets[k]);
  }
  return std::nullopt;
}

}  // namespace linserve
