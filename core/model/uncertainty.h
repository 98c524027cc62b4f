#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data/table.h"
#include "core/features/vocabulary.h"

namespace linserve {

// What a model knows of its own errors. JointTest and FitStatistics mirror the API's messages.

// Wald's test that all levels of a category have the same effect.
struct JointTest {
  std::string output;
  std::string column;
  double statistic = 0;
  size_t degrees_of_freedom = 0;
  double p_value = 0;
  double denominator_degrees_of_freedom = HUGE_VAL;
};

struct FitStatistics {
  std::string output;
  std::optional<double> observations, log_likelihood, deviance, dispersion, aic, adjusted_r2;
};

// The sampling uncertainty of an unpenalised fit.
struct Uncertainty {
  // Of Student's t. Infinity means the normal distribution.
  double degrees_of_freedom = 0;

  // (features + 1) x outputs, feature after feature, with the intercept last. Levels are contrasts
  // with their reference, and softmax's classes with the first. The error is NaN where the data do
  // not determine the estimate, and for a reference itself.
  std::vector<double> estimates;
  std::vector<double> std_errors;
  // Laid out the same, or empty where all have `degrees_of_freedom`. An estimate with 0 rests on
  // too few rows or clusters for a test, and its error is NaN.
  std::vector<double> own_degrees_of_freedom;

  // For each feature, the feature of its reference level (itself, for a reference), or -1.
  std::vector<int64_t> references;

  // Least squares only: F, (features + 1) x rank, laid out as above. With u = (features - centers,
  // 1), a new observation's variance is residual_std_dev^2 * (1 + |F'u|^2).
  std::vector<double> interval_factor;

  std::vector<JointTest> joint_tests;
  std::vector<FitStatistics> statistics;  // one a fit
};

// How the size of a residual depends on one input.
struct SpreadTerm {
  size_t column = 0;
  std::vector<double> points;   // of a number or a timestamp; ascending
  Vocabulary levels;            // of a category. Any other level has the factor 1.
  std::vector<double> factors;  // one for each point or level, and then one for a missing cell

  double FactorAt(const Cells& cells, size_t row) const;
};

// How much larger residuals are after training's last time. Their excess variance is the same up
// to the horizon, and then grows as a random walk's does.
struct LaterSpread {
  size_t column = 0;
  double last_time = 0;
  double horizon = 0;
  double scale = 1;
};

// How far one target's held-out values lay from their predictions. A residual is the difference
// or, where predictions are products, that difference as a share of the prediction.
struct ResidualQuantiles {
  std::vector<double> predictions;  // ascending
  // For each prediction, the same number of ascending residuals, at even steps of probability.
  std::vector<double> quantiles;
  std::vector<SpreadTerm> spread;
  std::optional<LaterSpread> later;
  // Above zero where the residuals are those of a row with this precision.
  double precision = 0;

  // What multiplies the residuals in one row of the bound inputs.
  double ScaleAt(const Table& inputs, size_t row, double weight) const;
};

// A residual times `scale`. A target of zero stays one, so that an interval can reach down to it.
inline double Rescaled(double residual, double scale, bool relative) {
  return relative && residual == -1 ? -1 : residual * scale;
}

// A number's or a timestamp's cell, or NaN where it is missing.
double OrderedCell(const Cells& cells, size_t row);

// From one value for each of the ascending points: straight between them, and flat beyond their
// ends.
double Interpolate(std::span<const double> points, std::span<const double> values, double x);

// The training totals of each cell of a table, for a rating table.
struct LevelTotals {
  std::string column;
  size_t first_feature = 0;
  std::vector<double> exposures;
  std::vector<double> claims;  // or none
  // Of each level's contrast with the level of the most exposure, or none.
  std::vector<double> errors;

  size_t largest() const { return std::ranges::max_element(exposures) - exposures.begin(); }
};

}  // namespace linserve
