#include "core/data/rounding.h"

#include <algorithm>
#include <cmath>

namespace linserve {
namespace {

constexpr double kShareOfSpread = 0.1;
// Keeps the low end of a skewed column from becoming zero.
constexpr double kShareOfValue = 0.25;

}  // namespace

double RoundedToward(double value, double limit) {
  if (!std::isfinite(value) || !std::isfinite(limit) || value == limit) return value;
  const auto [low, high] = std::minmax(value, limit);
  if (low <= 0 && high >= 0) return 0;
  const auto coarsest = static_cast<int>(std::log10(std::max(-low, high))) + 1;
  for (int power = coarsest; power > coarsest - 16; --power) {
    // Dividing by a power of ten gives the double that is nearest to the decimal.
    const double ten = std::pow(10.0, std::abs(power));
    const auto value_of = [&](double steps) { return power < 0 ? steps / ten : steps * ten; };
    const double nearest = std::round(power < 0 ? value * ten : value / ten);
    for (const double steps : {nearest, nearest + (limit < value ? -1 : 1)}) {
      if (value_of(steps) >= low && value_of(steps) <= high) return value_of(steps);
    }
  }
  return value;
}

NumberRange RoundedOutward(const NumberRange& range) {
  const double room = kShareOfSpread * range.most - kShareOfSpread * range.least;
  const auto moved = [room](double end, double direction) {
    return RoundedToward(end, end + direction * std::min(room, kShareOfValue * std::abs(end)));
  };
  return {.least = moved(range.least, -1), .most = moved(range.most, 1)};
}

std::vector<double> RoundedPoints(std::span<const double> points) {
  std::vector<double> rounded;
  for (size_t i = 0; i < points.size(); ++i) {
    const size_t next = std::min(i + 1, points.size() - 1);
    const double gap = next == 0 ? std::abs(points[0]) : points[next] - points[next - 1];
    rounded.push_back(RoundedToward(points[i], points[i] + (i == 0 ? -gap : gap) * kShareOfSpread));
  }
  return rounded;
}

}  // namespace linserve
