#include "core/linalg/moments.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// A long double holds the square of any double.
struct RunningMoments {
  long double weight = 0;
  long double mean = 0;
  long double squares = 0;  // of deviations from the mean

  void Merge(const RunningMoments& other) {
    if (other.weight == 0) return;
    const long double share = other.weight / (weight + other.weight);
    const long double gap = other.mean - mean;
    mean += gap * share;
    squares += other.squares + gap * gap * weight * share;
    weight += other.weight;
  }
};

RunningMoments MomentsOfRun(const double* x, const double* weights, Index count, double weight) {
  const auto [least, greatest] = kernels::Range(x, count);
  if (least == greatest || weight == 0) return {weight, least, 0};
  const double scale = UnitScale(std::max(-least, greatest));
  double center = x[0] * scale;
  kernels::Pair sums = kernels::WeightedSums(x, weights, count, scale, -center);
  // Measured from a value far from the mean, the variance would lose digits to cancellation.
  if (sums.first * (sums.first / weight) > 0.9 * sums.second) {
    center += sums.first / weight;
    sums = kernels::WeightedSums(x, weights, count, scale, -center);
  }
  const auto [sum, squares] = sums;
  const long double unit = 1.0L / scale;
  return {weight, (center + static_cast<long double>(sum / weight)) * unit,
          std::max(0.0, squares - sum * (sum / weight)) * unit * unit};
}

// Goes down one column after another, which memory serves fastest.
std::vector<RunningMoments> MomentsInPlace(std::span<const kernels::Column> columns,
                                           const Vector& weights, Index begin, Index end) {
  constexpr Index kRun = 2048;
  std::vector<double> totals;
  for (Index first = begin; first < end; first += kRun) {
    totals.push_back(weights.segment(first, std::min(kRun, end - first)).sum());
  }
  std::vector<RunningMoments> moments(columns.size());
  for (size_t j = 0; j < moments.size(); ++j) {
    for (Index first = begin; first < end; first += kRun) {
      moments[j].Merge(MomentsOfRun(columns[j].values + first, &weights[first],
                                    std::min(kRun, end - first), totals[(first - begin) / kRun]));
    }
  }
  return moments;
}

// Takes all columns of a tile together, and leaves to MomentsOfRun those that need its care.
void MergeTile(kernels::Strided<const double> tile, std::span<const double> weights,
               std::span<RunningMoments> moments) {
  const Index count = std::ssize(weights);
  const double weight = Eigen::Map<const Vector>(weights.data(), count).sum();
  Matrix sweeps(moments.size(), 4);
  kernels::ColumnSweeps(tile, count, moments.size(), weights.data(), View(sweeps));
  Vector column(count);
  for (Index j = 0; j < sweeps.rows(); ++j) {
    const double size = std::max(-sweeps(j, 0), sweeps(j, 1));
    const double shift = sweeps(j, 2) / weight;
    const double excess = sweeps(j, 2) * shift;
    if (size > 1e-50 && size < 1e50 && excess < 0.9 * sweeps(j, 3) && sweeps(j, 3) > 1e-250) {
      moments[j].Merge(
          {weight, tile(0, j) + static_cast<long double>(shift), sweeps(j, 3) - excess});
    } else if (sweeps(j, 0) == sweeps(j, 1)) {
      moments[j].Merge({weight, tile(0, j), 0});
    } else {
      for (Index i = 0; i < count; ++i) column[i] = tile(i, j);
      moments[j].Merge(MomentsOfRun(column.data(), weights.data(), count, weight));
    }
  }
}

std::vector<RunningMoments> MomentsByTiles(const DesignMatrix& x, const Vector& weights,
                                           Index features, Index begin, Index end) {
  constexpr Index kHeight = 256;
  constexpr Index kWidth = 192;
  std::vector<RunningMoments> moments(features);
  ParallelFor((features + kWidth - 1) / kWidth, [&](size_t panel) {
    const Index left = static_cast<Index>(panel) * kWidth;
    const Index width = std::min(kWidth, features - left);
    const DenseTile tile(kHeight, width, x.row_major());
    for (Index first = begin; first < end && !x.watch().Cancelled(); first += kHeight) {
      const Index count = std::min(kHeight, end - first);
      x.LoadPanel(first, count, left, left + width, tile.view());
      if (x.row_major()) {
        MergeTile(tile.view(), Span(weights.segment(first, count)),
                  {&moments[left], size_t(width)});
        continue;
      }
      const double weight = weights.segment(first, count).sum();
      for (Index j = 0; j < width; ++j) {
        moments[left + j].Merge(MomentsOfRun(&tile.view()(0, j), &weights[first], count, weight));
      }
    }
  });
  return moments;
}

void SetDenseMoments(const DesignMatrix& x, const Vector& weights, Moments& moments) {
  using Sum = std::vector<RunningMoments>;
  const Index features = x.dense_width() - (x.intercept() ? 1 : 0);
  const std::vector<kernels::Column> in_place = x.ColumnsInPlace();
  const Sum sum = ParallelSum<Sum>(
      0, x.rows(), PartCount(4.0 * x.rows() * features, 16.0 * features),
      [&](Index begin, Index end) {
        return !in_place.empty() && !x.watch().Cancelled()
                   ? MomentsInPlace(in_place, weights, begin, end)
                   : MomentsByTiles(x, weights, features, begin, end);
      },
      [](Sum& left, const Sum& right) {
        for (size_t j = 0; j < left.size(); ++j) left[j].Merge(right[j]);
      });
  for (Index j = 0; j < features; ++j) {
    moments.means[x.dense_columns()[j]] = static_cast<double>(sum[j].mean);
    moments.deviations[x.dense_columns()[j]] =
        static_cast<double>(std::sqrt(sum[j].squares / sum[j].weight));
  }
}

void SetLevelMoments(const DesignMatrix::Placed<CategoricalBlock>& block,
                     const Buffer<uint32_t>& rows, const Vector& weights, Moments& moments) {
  auto shares = moments.means.segment(block.first, block.width).array();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const int32_t code = block.codes[rows[i]]; code >= 0) shares[code] += weights[i];
  }
  moments.deviations.segment(block.first, block.width) = (shares * (1 - shares)).max(0).sqrt();
}

void SetSparseMoments(const DesignMatrix::Placed<SparseBlock>& block, const Buffer<uint32_t>& rows,
                      const Vector& weights, Moments& moments) {
  struct Sums {
    double scale = 1;
    double largest = 0;
    double first = 0;
    double second = 0;
  };
  std::vector<Sums> columns(block.width);
  const auto accumulate = [&] {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t e = block.row_starts[rows[i]]; e < block.row_starts[rows[i] + 1]; ++e) {
        Sums& sums = columns[block.indices[e]];
        const double value = block.values[e] * sums.scale;
        sums.largest = std::max(sums.largest, std::abs(value));
        sums.first += weights[i] * value;
        sums.second += weights[i] * value * value;
      }
    }
  };
  accumulate();
  if (std::ranges::any_of(columns, [](const Sums& sums) {
        return sums.largest > 1e100 || (sums.largest > 0 && sums.largest < 1e-100);
      })) {
    for (Sums& sums : columns) sums = {UnitScale(sums.largest)};
    accumulate();
  }
  for (size_t j = 0; j < block.width; ++j) {
    const Sums& sums = columns[j];
    moments.means[block.first + j] = sums.first / sums.scale;
    moments.deviations[block.first + j] =
        std::sqrt(std::max(0.0, sums.second - sums.first * sums.first)) / sums.scale;
  }
}

}  // namespace

void MergeMoments(Moments& moments, const Moments& other, double share) {
  const auto running = [](const Moments& of, Index j, long double weight) {
    return RunningMoments{weight, of.means[j], weight * of.deviations[j] * of.deviations[j]};
  };
  for (Index j = 0; j < moments.means.size(); ++j) {
    RunningMoments merged = running(moments, j, 1.0L - share);
    merged.Merge(running(other, j, share));
    moments.means[j] = static_cast<double>(merged.mean);
    moments.deviations[j] = static_cast<double>(std::sqrt(merged.squares / merged.weight));
  }
}

double UnitScale(double magnitude) {
  return magnitude > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(magnitude), -1022, 1022)) : 1;
}

Moments FeatureMoments(const DesignMatrix& x, const Vector& weights, bool as_read) {
  x.CountPass();
  Moments moments{Vector::Zero(x.features()), Vector::Zero(x.features())};
  const auto is_known = [](const DenseBlock& block) { return !block.deviations.empty(); };
  if (as_read && std::ranges::all_of(x.dense(), is_known)) {
    for (const auto& block : x.dense()) {
      std::ranges::copy(block.means, &moments.means[block.first]);
      std::ranges::copy(block.deviations, &moments.deviations[block.first]);
    }
  } else {
    SetDenseMoments(x, weights, moments);
  }
  ParallelFor(x.categorical().size(), [&](size_t b) {
    SetLevelMoments(x.categorical()[b], x.block_rows(), weights, moments);
  });
  ParallelFor(x.sparse().size(),
              [&](size_t b) { SetSparseMoments(x.sparse()[b], x.block_rows(), weights, moments); });
  return moments;
}

}  // namespace linserve
