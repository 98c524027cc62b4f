#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/data/table.h"

namespace linserve {

// In one quick pass: the mean of a number column, or of each element of dense vectors, under
// `shares` that sum to 1. Empty if a number is missing or infinite, even in a row with no share.
std::optional<std::vector<double>> CompleteMeans(const Cells& cells,
                                                 std::span<const double> shares);

// The same means of the cells that are present, under any weights. Each lies within the range of
// its values, whatever their size, and is 0 if there are none.
std::vector<double> PresentMeans(const Column& column, std::span<const double> weights);

// The column's numbers with `mean` in each missing cell. They are shared if none is missing.
Buffer<double> FilledNumbers(const Column& column, double mean);

}  // namespace linserve
