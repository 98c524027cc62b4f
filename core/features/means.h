#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/data/table.h"

namespace linserve {

// Each row's weight over the sum of all.
class RowShares {
 public:
  explicit RowShares(std::span<const double> weights);

  size_t rows() const { return rows_; }
  // Calls use(share) with a function from row to share. Equal shares are not read from memory.
  template <typename Use>
  auto Visit(const Use& use) const {
    if (shares_.empty()) return use([equal = 1.0 / rows_](size_t /*row*/) { return equal; });
    return use([shares = shares_.data()](size_t row) { return shares[row]; });
  }

 private:
  size_t rows_;
  std::vector<double> shares_;  // empty if all are equal
};

// In one quick pass: the mean of a number column, or of each element of dense vectors.
// Empty if a number is missing or infinite, even in a row with no share.
std::optional<std::vector<double>> CompleteMeans(const Cells& cells, const RowShares& shares);

// Writes the same means of the cells that are present, under any weights, and the weight behind
// each. A mean lies within the range of its values, whatever their size. Both start as zeros.
void PresentMeans(const Cells& cells, std::span<const double> weights, std::span<double> means,
                  std::span<double> present);

// The column's numbers with `mean` in each missing cell. They are shared if none is missing.
Buffer<double> FilledNumbers(const Column& column, double mean);

}  // namespace linserve
