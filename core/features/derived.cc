#include "core/features/derived.h"

#include <algorithm>
#include <cmath>

#include "core/data/conversion.h"
#include "core/data/spelling.h"

namespace linserve {
namespace {

double Operate(Operation operation, double left, double right) {
  switch (operation) {
    case Operation::kDifference:
      return left - right;
    case Operation::kSum:
      return left + right;
    case Operation::kProduct:
      return left * right;
    case Operation::kRatio:
      return left / right;
    default:
      return std::log(left);
  }
}

double SecondsBetween(int64_t later, int64_t earlier) {
  return static_cast<double>(static_cast<long double>(later) - earlier) / 1e6;
}

std::string WhyNotFinite(Operation operation, double left, double right) {
  if (operation == Operation::kLog) return fmt::format("{} has no logarithm", left);
  if (operation == Operation::kRatio && right == 0) return "the divisor is 0";
  return "the result overflows";
}

std::vector<double> ElementsOf(const Cells& cells, size_t element, size_t rows) {
  const auto* dense = std::get_if<DenseVectors>(&cells);
  const auto* sparse = std::get_if<SparseVectors>(&cells);
  std::vector<double> values(rows, sparse != nullptr ? 0 : std::nan(""));
  for (size_t row = 0; dense != nullptr && row < rows; ++row) {
    const size_t at = row * dense->width + element;
    values[row] = dense->floats.empty() ? dense->doubles[at] : dense->floats[at];
  }
  for (size_t row = 0; sparse != nullptr && row < rows; ++row) {
    for (size_t e = sparse->row_starts[row]; e < sparse->row_starts[row + 1]; ++e) {
      if (sparse->indices[e] == element) values[row] = sparse->values[e];
    }
  }
  return values;
}

std::vector<double> WeightedSums(const std::vector<Summand>& summands, const MapInputs& inputs) {
  std::vector<double> sums(inputs.rows());
  for (const Summand& summand : summands) {
    const Buffer<double>& cells = std::get<Numbers>(inputs.column(summand.column).cells).values;
    for (size_t row = 0; row < sums.size(); ++row)
      sums[row] += summand.factor * (std::isnan(cells[row]) ? summand.fill : cells[row]);
  }
  return sums;
}

}  // namespace

std::vector<size_t> Derivation::Operands() const {
  if (summands.empty()) return {left, element ? left : right};
  std::vector<size_t> columns(summands.size());
  std::ranges::transform(summands, columns.begin(), &Summand::column);
  return columns;
}

bool Derivation::Suits(const Schema& earlier) const {
  if (element) {
    return summands.empty() && HasType(earlier, left, ColumnType::kVector) &&
           *element < earlier[left].width;
  }
  if (!summands.empty()) {
    return std::ranges::all_of(summands, [&](const Summand& one) {
      return HasType(earlier, one.column, ColumnType::kNumber) &&
             std::isfinite(one.factor * one.fill);
    });
  }
  const auto both = [&](ColumnType type) {
    return HasType(earlier, left, type) && HasType(earlier, right, type);
  };
  if (operation == Operation::kDifference && both(ColumnType::kTimestamp)) return true;
  return operation >= Operation::kDifference && operation <= Operation::kLog &&
         both(ColumnType::kNumber);
}

absl::StatusOr<std::vector<double>> DerivedValues(const Derivation& derivation,
                                                  const MapInputs& inputs,
                                                  const std::string& name) {
  const auto refuse = [&](size_t row, const std::string& why) {
    return InvalidArgument("derived column {}, row {}: {}", Quoted(name), inputs.RowNumber(row),
                           why);
  };
  if (derivation.element)
    return ElementsOf(inputs.column(derivation.left).cells, *derivation.element, inputs.rows());
  if (!derivation.summands.empty()) {
    std::vector<double> sums = WeightedSums(derivation.summands, inputs);
    const auto huge = std::ranges::find_if_not(sums, [](double x) { return std::isfinite(x); });
    if (huge != sums.end()) return refuse(huge - sums.begin(), "the result overflows");
    return sums;
  }
  const Cells& left = inputs.column(derivation.left).cells;
  const Cells& right = inputs.column(derivation.right).cells;
  std::vector<double> values(inputs.rows(), std::nan(""));
  for (size_t row = 0; row < values.size(); ++row) {
    if (IsMissing(left, row) || IsMissing(right, row)) continue;
    if (const auto* times = std::get_if<Integers>(&left)) {
      values[row] = SecondsBetween(times->values[row], std::get<Integers>(right).values[row]);
      continue;
    }
    const double a = std::get<Numbers>(left).values[row];
    const double b = std::get<Numbers>(right).values[row];
    if (derivation.positive_divisor && b <= 0) continue;
    values[row] = Operate(derivation.operation, a, b);
    if (!std::isfinite(values[row])) return refuse(row, WhyNotFinite(derivation.operation, a, b));
  }
  return values;
}

absl::Status Derive(const Derivation& derivation, MapInputs& inputs) {
  const std::string& name = inputs.names[inputs.table.columns().size() + inputs.derived.size()];
  ASSIGN_OR_RETURN(std::vector<double> values, DerivedValues(derivation, inputs, name));
  inputs.derived.push_back({name, Numbers{std::move(values)}});
  return absl::OkStatus();
}

}  // namespace linserve
