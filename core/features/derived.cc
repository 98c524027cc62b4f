#include "core/features/derived.h"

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

}  // namespace

bool Derivation::Suits(const Schema& earlier) const {
  const auto both = [&](ColumnType type) {
    return HasType(earlier, left, type) && HasType(earlier, right, type);
  };
  if (operation == Operation::kDifference && both(ColumnType::kTimestamp)) return true;
  return operation >= Operation::kDifference && operation <= Operation::kLog &&
         both(ColumnType::kNumber);
}

absl::Status Derive(const Derivation& derivation, MapInputs& inputs) {
  const std::string& name = inputs.names[inputs.table.columns().size() + inputs.derived.size()];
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
    values[row] = Operate(derivation.operation, a, b);
    if (!std::isfinite(values[row])) {
      return InvalidArgument("derived column {}, row {}: {}", Quoted(name), inputs.RowNumber(row),
                             WhyNotFinite(derivation.operation, a, b));
    }
  }
  inputs.derived.push_back({name, Numbers{std::move(values)}});
  return absl::OkStatus();
}

}  // namespace linserve
