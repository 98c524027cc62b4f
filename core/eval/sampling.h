#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "core/data/levels.h"
#include "core/eval/evaluation.h"
#include "core/model/spec.h"

// How far a mean over some rows may lie from the mean over all rows of their kind.

namespace linserve {

// The weighted means of N figures, with their sampling variance. A row of weight w stands for c
// independent rows of weight w / c, where c is 1 for a precision weight. With W and n the sums of w
// and c,
//
//     Var(mean of x) = n / (n - 1) * sum of (w^2 / c) (x - mean)^2 / W^2.
//
// The sums are long doubles, whose range holds every such product.
template <size_t N>
class MeanTally {
 public:
  using Figures = std::array<long double, N>;

  explicit MeanTally(WeightMeaning meaning) : precision_(meaning == WeightMeaning::kPrecision) {}

  // The weight is above zero.
  void Add(Figures figures, double weight) {
    if (rows_ == 0) origin_ = figures;
    const double rows = precision_ ? 1 : RowsStoodFor(weight);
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
  }

  // n. The variance needs at least 2.
  double rows() const { return rows_; }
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
    const long double spread = second - 2 * mean * first + mean * mean * squares_;
    return spread < 0 ? 0 : spread / (weight_ * weight_) * rows_ / (rows_ - 1);
  }

  long double VarianceOf(size_t i) const {
    Figures factors{};
    factors[i] = 1;
    return Variance(factors);
  }

 private:
  bool precision_;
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

// Lists the intervals of one subject, but for those that are too large to represent.
struct IntervalLog {
  std::vector<MetricInterval>& intervals;
  std::string_view subject;

  void Add(const char* metric, const Interval& interval) const;
};

}  // namespace linserve
