#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_map.h"
#include "core/features/table_summary.h"

namespace linserve {

// The sine and cosine of `harmonic` turns in each `period` of microseconds, from 1970 on.
struct Wave {
  int64_t period = 0;
  uint32_t harmonic = 0;
};

// A trend in days since 1970, then the waves of the local time. A missing cell gives the training
// means.
struct TimestampMap {
  size_t column = 0;
  std::vector<Wave> waves;
  std::vector<double> means;  // one a feature

  size_t width() const { return 1 + 2 * waves.size(); }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

// The width of a map that has every wave.
size_t TimeFeatureCount();

// Fills in the range, the phases, and the means of such a map's features, which start as zeros.
void SummarizeTimes(const Integers& cells, std::span<const double> weights, ColumnSummary& summary);

// Takes the daily, weekly and yearly cycles that the rows span, each with no more harmonics than
// the rows can tell apart.
TimestampMap FitTimestamp(size_t column, const ColumnSummary& summary);

}  // namespace linserve
