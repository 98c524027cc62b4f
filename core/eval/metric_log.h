#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/eval/evaluation.h"

namespace linserve {

// Makes the metrics of one subject, and lists those that are undefined.
struct MetricLog {
  std::vector<UndefinedMetric>& undefined;
  std::string_view subject;

  Metric Undefined(const char* metric, const char* reason) const {
    undefined.push_back({metric, std::string(subject), {.cause = reason}});
    return std::nullopt;
  }

  Metric Finite(const char* metric, long double value) const {
    const auto rounded = static_cast<double>(value);
    return std::isfinite(rounded) ? rounded : Undefined(metric, "it is too large to represent");
  }

  // `reason` says what a denominator of zero means.
  Metric Ratio(const char* metric, long double numerator, long double denominator,
               const char* reason) const {
    return denominator > 0 ? Finite(metric, numerator / denominator) : Undefined(metric, reason);
  }
};

}  // namespace linserve
