#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace linserve {

// What a model knows of its own errors. JointTest and FitStatistics mirror the API's messages.

// Wald's test that all levels of a category have the same effect.
struct JointTest {
  std::string output;
  std::string column;
  double statistic = 0;
  size_t degrees_of_freedom = 0;
  double p_value = 0;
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

  // For each feature, the feature of its reference level (itself, for a reference), or -1.
  std::vector<int64_t> references;

  // Least squares only: F, (features + 1) x rank, laid out as above. With u = (features - centers,
  // 1), a new observation's variance is residual_std_dev^2 * (1 + |F'u|^2).
  std::vector<double> interval_factor;

  std::vector<JointTest> joint_tests;
  std::vector<FitStatistics> statistics;  // one a fit
};

// How far one target's held-out values lay from their predictions. A residual is the difference
// or, where predictions are products, that difference as a share of the prediction.
struct ResidualQuantiles {
  std::vector<double> predictions;  // ascending
  // For each prediction, the same number of ascending residuals, at even steps of probability.
  std::vector<double> quantiles;

  // From one value for each of `predictions`: straight between them, and flat beyond their ends.
  double Interpolate(std::span<const double> values, double prediction) const;
};

// The training totals of each level of a category, for a rating table.
struct LevelTotals {
  std::string column;
  size_t first_feature = 0;  // the first level's, which is the reference
  std::vector<double> exposures;
  std::vector<double> claims;
};

}  // namespace linserve
