#include "core/features/means.h"

#include <algorithm>
#include <array>
#include <cmath>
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

template <typename T>
double SharedSum(const T* values, const double* shares, size_t count) {
  std::array<double, kMeanLanes> lanes{};
  size_t i = 0;
  for (; i + kMeanLanes <= count; i += kMeanLanes) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kMeanLanes; ++lane) {
      lanes[lane] += shares[i + lane] * values[i + lane];
    }
  }
  for (; i < count; ++i) lanes[0] += shares[i] * values[i];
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

template <typename T>
std::vector<double> SharedSums(const T* values, size_t width, std::span<const double> shares) {
  using Sums = std::vector<double>;
  const auto sum_rows = [&](size_t begin, size_t end) {
    if (width == 1) return Sums{SharedSum(values + begin, shares.data() + begin, end - begin)};
    Sums sums(width);
    for (size_t row = begin; row < end; ++row) {
      AddShare(values + row * width, shares[row], width, sums.data());
    }
    return sums;
  };
  const size_t parts = PartCount(static_cast<double>(shares.size()) * width, width);
  return ParallelSum<Sums>(0, shares.size(), parts, sum_rows, [](Sums& left, const Sums& right) {
    std::ranges::transform(left, right, left.begin(), std::plus());
  });
}

struct PresentRange {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();
  double weight = 0;
};

template <typename T>
std::vector<double> MeansOfPresent(const T* values, size_t width, std::span<const double> weights) {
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
  std::vector<double> means(width);
  for_each_present([&](size_t j, double value, double weight) {
    means[j] += weight / ranges[j].weight * value;
  });
  // Rounding must not turn the gaps of a constant column into a signal.
  for (size_t j = 0; j < width; ++j) {
    if (ranges[j].weight > 0) means[j] = std::clamp(means[j], ranges[j].least, ranges[j].most);
  }
  return means;
}

}  // namespace

std::optional<std::vector<double>> CompleteMeans(const Cells& cells,
                                                 std::span<const double> shares) {
  // Infinity and NaN survive multiplication by zero, so finite sums prove finite cells.
  std::vector<double> means = WithElements(
      cells, [&](const auto* values, size_t width) { return SharedSums(values, width, shares); });
  if (!AllFinite(means)) return std::nullopt;
  return means;
}

std::vector<double> PresentMeans(const Column& column, std::span<const double> weights) {
  if (!column.complete_means.empty()) {
    return {column.complete_means.begin(), column.complete_means.end()};
  }
  return WithElements(column.cells, [&](const auto* values, size_t width) {
    return MeansOfPresent(values, width, weights);
  });
}

Buffer<double> FilledNumbers(const Column& column, double mean) {
  const Buffer<double>& values = std::get<Numbers>(column.cells).values;
  const auto is_missing = [](double value) { return std::isnan(value); };
  if (!column.complete_means.empty() || std::ranges::none_of(values, is_missing)) return values;
  std::vector<double> filled(values.size());
  std::ranges::replace_copy_if(values, filled.begin(), is_missing, mean);
  return filled;
}

}  // namespace linserve
