#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/data/levels.h"
#include "core/eval/evaluation.h"
#include "core/model/spec.h"

// How far a mean over some rows may lie from the mean over all rows of their kind.

namespace linserve {

// Rows that share either key may depend on each other. With one column of groups the two are equal.
using GroupKeys = std::array<uint64_t, 2>;
// Rows without keys are independent.
using Group = std::optional<GroupKeys>;

// The weighted means of N figures, with their sampling variance. A row of weight w stands for c
// independent rows of weight w / c, where c is 1 unless weights are frequencies. With W and n the
// sums of w and c,
//
//     Var(mean of x) = n / (n - 1) * sum of (w^2 / c) (x - mean)^2 / W^2.
//
// Among G groups, G > 1, the sum is over each group's (sum of w (x - mean))^2, and n is G. With two
// columns it is the sum for each, less that for their intersections, but no less than either's.
//
// The sums are long doubles, whose range holds every such product.
template <size_t N>
class MeanTally {
 public:
  using Figures = std::array<long double, N>;

  explicit MeanTally(WeightMeaning meaning) : counted_(meaning == WeightMeaning::kFrequency) {}

  // The weight is above zero.
  void Add(Figures figures, double weight, Group group = {}) {
    if (rows_ == 0) origin_ = figures;
    const double rows = counted_ ? RowsStoodFor(weight) : 1;
    const long double square = static_cast<long double>(weight) * (weight / rows);
    rows_ += rows;
    weight_ += weight;
    squares_ += square;
    for (size_t i = 0; i < N; ++i) {
      figures[i] -= origin_[i];
      sums_[i] += weight * figures[i];
      square_sums_[i] += square * figures[i];
      for (size_t j = 0; j <= i; ++j) products_[i][j] += square * figures[i] * figures[j];
    }
    if (!group) return;
    const auto [first, second] = *group;
    const std::array keys = {first, second, first + second};
    for (size_t way = 0; way < (first == second ? 1 : 3); ++way) {
      GroupSums& own = groups_[way][keys[way]];
      own.weight += weight;
      for (size_t i = 0; i < N; ++i) own.sums[i] += weight * figures[i];
    }
  }

  // In the column that has the fewest. Beside another, a column of one group says nothing.
  size_t groups() const {
    const size_t fewer = std::min(groups_[0].size(), groups_[1].size());
    return fewer > 1 ? fewer : std::max(groups_[0].size(), groups_[1].size());
  }
  size_t bytes() const {
    return (groups_[0].size() + groups_[1].size() + groups_[2].size()) * (sizeof(GroupSums) + 64);
  }

  // n. The variance needs at least 2.
  double rows() const { return groups() > 1 ? static_cast<double>(groups()) : rows_; }
  // The size of an unweighted sample that would tell as much (Kish).
  double EffectiveRows() const { return static_cast<double>(weight_ * weight_ / squares_); }

  long double Mean(size_t i) const { return origin_[i] + sums_[i] / weight_; }

  // Of the sum of the means, each times its factor.
  long double Variance(const Figures& factors) const {
    long double mean = 0;
    long double first = 0;
    long double second = 0;
    for (size_t i = 0; i < N; ++i) {
      mean += factors[i] * sums_[i] / weight_;
      first += factors[i] * square_sums_[i];
      for (size_t j = 0; j <= i; ++j)
        second += (i == j ? 1 : 2) * factors[i] * factors[j] * products_[i][j];
    }
    const long double spread = groups() > 1 ? SpreadOfGroups(factors, mean)
                                            : second - 2 * mean * first + mean * mean * squares_;
    return spread < 0 ? 0 : spread / (weight_ * weight_) * rows() / (rows() - 1);
  }

  long double VarianceOf(size_t i) const {
    Figures factors{};
    factors[i] = 1;
    return Variance(factors);
  }

 private:
  struct GroupSums {
    long double weight = 0;
    Figures sums{};
  };

  long double SpreadOfGroups(const Figures& factors, long double mean) const {
    std::array<long double, 3> spreads{};
    for (size_t way = 0; way < spreads.size(); ++way) {
      for (const auto& [key, own] : groups_[way]) {
        long double sum = -mean * own.weight;
        for (size_t i = 0; i < N; ++i) sum += factors[i] * own.sums[i];
        spreads[way] += sum * sum;
      }
    }
    return std::max({spreads[0] + spreads[1] - spreads[2], spreads[0], spreads[1]});
  }

  bool counted_;
  // By the first key, by the second, and by both.
  std::array<std::map<uint64_t, GroupSums>, 3> groups_;
  double rows_ = 0;
  long double weight_ = 0;
  long double squares_ = 0;
  Figures origin_{};  // the first row, which the sums are relative to so that they do not cancel
  Figures sums_{};
  Figures square_sums_{};
  std::array<Figures, N> products_{};
};

struct Interval {
  long double lower = 0;
  long double upper = 0;
};

// All of these are at the level 95%.

// Student's t, for a mean over at least two rows.
Interval MeanInterval(long double mean, long double variance, double rows);
// The same on the scale of logarithms, for an error. Errors are skewed, and never below zero.
Interval ErrorInterval(long double mean, long double variance, double rows);
// Wilson's, for a share of the rows.
Interval ShareInterval(long double share, double rows);

// The same for a figure of 0 or 1. Groups count as the independent rows that would give as wide an
// interval (Korn and Graubard).
template <size_t N>
Interval ShareInterval(const MeanTally<N>& means, size_t figure) {
  const long double share = means.Mean(figure);
  const long double reach = MeanInterval(0, means.VarianceOf(figure), means.rows()).upper;
  double rows = means.EffectiveRows();
  if (means.groups() > 1 && reach > 0) {
    const long double normal_reach = MeanInterval(0, share * (1 - share), HUGE_VAL).upper;
    rows = std::min<double>(rows, std::pow(normal_reach / reach, 2));
  }
  return ShareInterval(share, rows);
}

// Lists the intervals of one subject, but for those that are too large to represent.
struct IntervalLog {
  std::vector<MetricInterval>& intervals;
  std::string_view subject;

  void Add(const char* metric, const Interval& interval) const;
};

}  // namespace linserve
