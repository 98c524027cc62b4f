#include "core/model/uncertainty.h"

#include <algorithm>

#include "core/data/conversion.h"

namespace linserve {

double OrderedCell(const Cells& cells, size_t row) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) return numbers->values[row];
  return IsMissing(cells, row) ? NAN : static_cast<double>(std::get<Integers>(cells).values[row]);
}

double Interpolate(std::span<const double> points, std::span<const double> values, double x) {
  const size_t right = std::ranges::upper_bound(points, x) - points.begin();
  if (right == 0) return values.front();
  if (right == points.size()) return values[right - 1];
  const double left = points[right - 1];
  return std::lerp(values[right - 1], values[right], (x - left) / (points[right] - left));
}

double SpreadTerm::FactorAt(const Cells& cells, size_t row) const {
  if (IsMissing(cells, row)) return factors.back();
  const auto* strings = std::get_if<Strings>(&cells);
  if (strings == nullptr) return Interpolate(points, factors, OrderedCell(cells, row));
  const int32_t level = levels.FindLevel(strings->dictionary[strings->codes[row]]);
  if (level == kMissingLevel) return factors.back();
  return level < 0 ? 1 : factors[level];
}

double ResidualQuantiles::ScaleAt(const Table& inputs, size_t row, double weight) const {
  double scale = precision > 0 ? std::sqrt(precision / weight) : 1;
  for (const SpreadTerm& term : spread)
    scale *= term.FactorAt(inputs.columns()[term.column].cells, row);
  if (!later) return scale;
  const double ahead = OrderedCell(inputs.columns()[later->column].cells, row) - later->last_time;
  if (!(ahead > 0)) return scale;
  const double excess = later->scale * later->scale - 1;
  return scale * std::sqrt(1 + excess * std::max(ahead / later->horizon, 1.0));
}

}  // namespace linserve
