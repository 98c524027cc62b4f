#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/data/schema.h"
#include "core/data/table.h"

namespace linserve {

// Each row's weight over the sum of all.
class RowShares {
 public:
  explicit RowShares(std::span<const double> weights);

  size_t rows() const { return rows_; }
  // The shares of up to kRun rows from `first` on. Equal ones are stored only once.
  const double* From(size_t first) const { return shares_.data() + (equal_ ? 0 : first); }

  static constexpr size_t kRun = 2048;

 private:
  size_t rows_;
  bool equal_ = false;
  std::vector<double> shares_;
};

// In one quick pass, sets the `complete_means` and perhaps the `complete_deviations` of a column of
// numbers or dense vectors. It returns the range of all rows, or nothing if a number is missing or
// infinite, even in a row with no share.
std::optional<NumberRange> NoteCompleteMoments(Column& column, const RowShares& shares);

// Writes the same means of the cells that are present, under any weights, and the weight behind
// each. A mean lies within the range of its values, whatever their size. Both start as zeros.
void PresentMeans(const Cells& cells, std::span<const double> weights, std::span<double> means,
                  std::span<double> present);

// The column's numbers with `mean` in each missing cell. They are shared if none is missing.
Buffer<double> FilledNumbers(const Column& column, double mean);

// Makes the range hold every present cell of weight above zero.
void WidenRange(std::span<const double> values, std::span<const double> weights,
                NumberRange& range);

}  // namespace linserve
