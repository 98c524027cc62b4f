#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace linserve {

// All that drift needs to know of some rows. Counts of one model add up.
struct DriftCounts {
  uint64_t rows = 0;  // whether sampled or not
  // Over the rows that were sampled, each weighted by the rows that it stands for. DriftLayout says
  // what is where. Empty before the first row.
  std::vector<double> sums;
  uint64_t uncounted_rows = 0;  // further rows, of which nothing is known

  void Add(const DriftCounts& other) {
    rows += other.rows;
    uncounted_rows += other.uncounted_rows;
    if (sums.size() < other.sums.size()) sums.resize(other.sums.size());
    for (size_t i = 0; i < other.sums.size(); ++i) sums[i] += other.sums[i];
  }
};

}  // namespace linserve
