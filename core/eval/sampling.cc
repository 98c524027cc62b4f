#include "core/eval/sampling.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "core/model/distributions.h"

namespace linserve {
namespace {

constexpr double kConfidenceLevel = 0.95;
constexpr long double kNormalCriticalValue = 1.959963984540054L;

}  // namespace

Interval MeanInterval(long double mean, long double variance, double rows) {
  const long double reach = CriticalValue(kConfidenceLevel, rows - 1) * std::sqrt(variance);
  return {.lower = mean - reach, .upper = mean + reach};
}

Interval ErrorInterval(long double mean, long double variance, double rows) {
  if (mean <= 0) return {.lower = mean, .upper = mean};
  const long double factor = std::exp(MeanInterval(0, variance / (mean * mean), rows).upper);
  return {.lower = mean / factor, .upper = mean * factor};
}

Interval ShareInterval(long double share, double rows) {
  share = std::clamp(share, 0.0L, 1.0L);
  const long double pull = kNormalCriticalValue * kNormalCriticalValue / rows;
  const long double center = (share + pull / 2) / (1 + pull);
  const long double reach = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return {.lower = share == 0 ? 0 : center - reach, .upper = share == 1 ? 1 : center + reach};
}

void IntervalLog::Add(const char* metric, const Interval& interval) const {
  const auto lower = static_cast<double>(interval.lower);
  const auto upper = static_cast<double>(interval.upper);
  if (!std::isfinite(lower) || !std::isfinite(upper)) return;
  intervals.push_back(
      {.metric = metric, .subject = std::string(subject), .lower = lower, .upper = upper});
}

}  // namespace linserve
