#include "core/features/means.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/features/feature_map.h"
#include "core/linalg/matrix.h"
#include "core/linalg/parallel.h"
#include "core/linalg/row_kernels.h"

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

// Near the mean of each element, and exactly a constant one's value.
template <typename T>
Eigen::ArrayXd RoughMeans(const T* values, Index rows, Index width) {
  const Index count = std::min<Index>(rows, 16);
  const auto row = [&](Index i) {
    return Eigen::Map<const Eigen::ArrayX<T>>(values + i * width, width).template cast<double>();
  };
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(width);
  for (Index i = 1; i < count; ++i) sum += row(i * rows / count) - row(0);
  return row(0) + sum / static_cast<double>(count);
}

void MergeShifted(Eigen::ArrayX4d& sums, const Eigen::ArrayX4d& other) {
  if (sums.size() == 0) {
    sums = other;
    return;
  }
  sums.leftCols(2) += other.leftCols(2);
  sums.col(2) = sums.col(2).min(other.col(2));
  sums.col(3) = sums.col(3).max(other.col(3));
}

// What kernels::ShiftedSums gives, over all rows.
template <typename T>
Eigen::ArrayX4d SharedSums(const T* values, const Eigen::ArrayXd& centers,
                           const RowShares& shares) {
  const auto width = static_cast<size_t>(centers.size());
  const auto sum_rows = [&](size_t begin, size_t end) {
    Eigen::ArrayX4d sums;
    Eigen::ArrayX4d run(centers.size(), 4);
    for (size_t first = begin; first < end; first += RowShares::kRun) {
      const size_t count = std::min(RowShares::kRun, end - first);
      kernels::ShiftedSums(values + first * width, count, width, shares.From(first), centers.data(),
                           run.data());
      MergeShifted(sums, run);
    }
    return sums;
  };
  const size_t parts = PartCount(static_cast<double>(shares.rows()) * width, 2.0 * width);
  return ParallelSum<Eigen::ArrayX4d>(0, shares.rows(), parts, sum_rows, MergeShifted);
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
  equal_ = std::ranges::adjacent_find(weights, std::not_equal_to()) == weights.end();
  if (equal_) {
    shares_.assign(std::min(rows_, kRun), 1.0 / static_cast<double>(rows_));
    return;
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  shares_.resize(rows_);
  std::ranges::transform(weights, shares_.begin(), [&](double weight) { return weight / total; });
}

std::optional<NumberRange> NoteCompleteMoments(Column& column, const RowShares& shares) {
  if (shares.rows() == 0) return std::nullopt;
  return WithElements(
      column.cells, [&](const auto* values, size_t width) -> std::optional<NumberRange> {
        if (width == 0) return std::nullopt;
        Eigen::ArrayXd centers =
            RoughMeans(values, static_cast<Index>(shares.rows()), static_cast<Index>(width));
        Eigen::ArrayX4d sums = SharedSums(values, centers, shares);
        const Eigen::ArrayXd excess = sums.col(0).square();
        // A centre far from the mean would cost both of them digits, and tiny squares underflow.
        const bool precise =
            ((excess < 0.9 * sums.col(1) && sums.col(1) > 1e-250 && sums.col(1) < 1e250) ||
             sums.col(2) == sums.col(3))
                .all();
        if (!precise && sums.col(0).allFinite())
          sums = SharedSums(values, centers.setZero(), shares);
        // Infinity and NaN survive multiplication by zero, so finite sums prove finite cells.
        const Vector means = centers + sums.col(0);
        if (!means.allFinite()) return std::nullopt;
        column.complete_means = Elements(means);
        if (precise) column.complete_deviations = Elements(Vector((sums.col(1) - excess).sqrt()));
        return NumberRange{sums.col(2).minCoeff(), sums.col(3).maxCoeff()};
      });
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

void WidenRange(std::span<const double> values, std::span<const double> weights,
                NumberRange& range) {
  NumberRange own = range;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0) continue;
    // NaN loses both comparisons.
    own = {std::min(own.least, values[row]), std::max(own.most, values[row])};
  }
  range = own;
}

}  // namespace linserve
