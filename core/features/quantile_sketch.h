#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace linserve {

// The distribution of a column's values, in a bounded number of cells.
//
// Doubles are ordered as their bits are, and a cell holds the values that agree in all but the last
// `shift` bits. The shift is the least that leaves at most `capacity` cells in use. So the cells
// depend on the set of values alone, and not on the order in which rows were added or sketches
// merged. With a shift of zero, each distinct value has its own cell and the sketch is exact.
struct QuantileSketch {
  // A normal sample then has no cell above 0.4% of its rows.
  static constexpr size_t kUsualCapacity = 4096;

  // Of the values that are not NaN and have a weight above zero.
  static QuantileSketch Of(std::span<const double> values, std::span<const double> weights,
                           size_t capacity = kUsualCapacity);

  // Both have the usual capacity.
  void Merge(const QuantileSketch& other);
  // Whether a sketch from outside is one that `Of` could give.
  bool IsSound() const;

  // Up to `count` >= 2 rising values from the least to the greatest, with about equal weight
  // between them. A value that many rows share is one knot, and the others are spread over the
  // rest.
  std::vector<double> Knots(size_t count) const;
  // The rising values that cut the rows into `bins` parts of equal weight, or fewer where values
  // are tied. Each is the least value of the part above it.
  std::vector<double> Edges(size_t bins) const;

  uint32_t shift = 0;
  std::vector<double> values;   // the least of each cell, rising
  std::vector<double> weights;  // of each cell
  double most = 0;              // the greatest value
};

}  // namespace linserve
