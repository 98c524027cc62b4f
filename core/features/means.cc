#include "core/features/means.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/features/feature_map.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// Calls use(values, width) with the numbers of a number column or of dense vectors.
template <typename Use>
auto WithElements(const Cells& cells, const Use& use) {
  const auto* dense = std::get_if<DenseVectors>(&cells);
  if (dense == nullptr) return use(std::get<Numbers>(cells).values.data(), size_t{1});
  if (dense->floats.empty()) return use(dense->doubles.data(), dense->width);
  return use(dense->floats.data(), dense->width);
}

// Both loops run over whole groups of lanes, which the compiler turns into vector instructions.
constexpr size_t kMeanLanes = 8;

template <typename T, typename Share>
double SharedSum(const T* values, Share share, size_t begin, size_t end) {
  std::array<double, kMeanLanes> lanes{};
  size_t i = begin;
  for (; i + kMeanLanes <= end; i += kMeanLanes) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kMeanLanes; ++lane) {
      lanes[lane] += share(i + lane) * values[i + lane];
    }
  }
  for (; i < end; ++i) lanes[0] += share(i) * values[i];
  return std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

template <typename T>
void AddShare(const T* __restrict row, double share, size_t width, double* __restrict sums) {
  size_t j = 0;
  for (; j + kMeanLanes <= width; j += kMeanLanes) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kMeanLanes; ++lane) sums[j + lane] += share * row[j + lane];
  }
  for (; j < width; ++j) sums[j] += share * row[j];
}

template <typename T, typename Share>
std::vector<double> SharedSums(const T* values, size_t rows, size_t width, Share share) {
  using Sums = std::vector<double>;
  const auto sum_rows = [&](size_t begin, size_t end) {
    if (width == 1) return Sums{SharedSum(values, share, begin, end)};
    Sums sums(width);
    for (size_t row = begin; row < end; ++row) {
      AddShare(values + row * width, share(row), width, sums.data());
    }
    return sums;
  };
  const size_t parts = PartCount(static_cast<double>(rows) * width, width);
  return ParallelSum<Sums>(0, rows, parts, sum_rows, [](Sums& left, const Sums& right) {
    std::ranges::transform(left, right, left.begin(), std::plus());
  });
}

struct PresentRange {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();
  double weight = 0;
};

template <typename T>
void MeansOfPresent(const T* values, size_t width, std::span<const double> weights,
                    std::span<double> means, std::span<double> present) {
  const auto for_each_present = [&](const auto& use) {
    for (size_t row = 0; row < weights.size(); ++row) {
      if (weights[row] == 0) continue;
      for (size_t j = 0; j < width; ++j) {
        const double value = values[row * width + j];
        if (!std::isnan(value)) use(j, value, weights[row]);
      }
    }
  };
  std::vector<PresentRange> ranges(width);
  for_each_present([&](size_t j, double value, double weight) {
    PresentRange& range = ranges[j];
    range = {std::min(range.least, value), std::max(range.most, value), range.weight + weight};
  });
  // With shares that sum to 1, no partial sum passes the largest value.
  for_each_present([&](size_t j, double value, double weight) {
    means[j] += weight / ranges[j].weight * value;
  });
  // Rounding must not turn the gaps of a constant column into a signal.
  for (size_t j = 0; j < width; ++j) {
    if (ranges[j].weight > 0) means[j] = std::clamp(means[j], ranges[j].least, ranges[j].most);
    present[j] = ranges[j].weight;
  }
}

}  // namespace

RowShares::RowShares(std::span<const double> weights) : rows_(weights.size()) {
  if (std::ranges::adjacent_find(weights, std::not_equal_to()) == weights.end()) return;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  shares_.resize(rows_);
  std::ranges::transform(weights, shares_.begin(), [&](double weight) { return weight / total; });
}

std::optional<std::vector<double>> CompleteMeans(const Cells& cells, const RowShares& shares) {
  // Infinity and NaN survive multiplication by zero, so finite sums prove finite cells.
  std::vector<double> means = WithElements(cells, [&](const auto* values, size_t width) {
    return shares.Visit(
        [&](auto share) { return SharedSums(values, shares.rows(), width, share); });
  });
  if (!AllFinite(means)) return std::nullopt;
  return means;
}

void PresentMeans(const Cells& cells, std::span<const double> weights, std::span<double> means,
                  std::span<double> present) {
  // A vector column with no cell in these rows may have come as missing cells of any type.
  const bool numbers = std::holds_alternative<Numbers>(cells);
  if (!numbers && !std::holds_alternative<DenseVectors>(cells)) return;
  WithElements(cells, [&](const auto* values, size_t width) {
    MeansOfPresent(values, width, weights, means, present);
  });
}

Buffer<double> FilledNumbers(const Column& column, double mean) {
  const Buffer<double>& values = std::get<Numbers>(column.cells).values;
  const auto is_missing = [](double value) { return std::isnan(value); };
  if (!column.complete_means.empty() || AllFinite(values)) return values;
  std::vector<double> filled(values.size());
  std::ranges::replace_copy_if(values, filled.begin(), is_missing, mean);
  return filled;
}

}  // namespace linserve
