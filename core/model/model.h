#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/schema.h"
#include "core/features/feature_set.h"
#include "core/model/curvature.h"
#include "core/model/drift_baseline.h"
#include "core/model/link.h"
#include "core/model/memo.h"
#include "core/model/spec.h"
#include "core/model/summary.h"
#include "core/model/uncertainty.h"

namespace linserve {

// The coefficients that are not zero at one lambda of a lasso's path.
struct PathStep {
  double lambda = 0;
  // Ascending, in the layout of a model's coefficients, with the intercepts as one more feature.
  std::vector<uint64_t> positions;
  std::vector<double> values;
};

// A fitted model. It is shared between threads as a pointer to const.
//
//     score_k = centered_intercepts[k] + sum_j coefficient(j, k) * (feature_j - centers[j])
//
// Centring keeps scores exact where a feature lies far from zero. A row's offset is no part of its
// score: it is added afterwards.
struct Model {
  Spec spec;  // resolved
  Schema schema;
  bool inputs_unordered = false;  // training's columns came in no known order
  FeatureSet features;

  std::vector<std::string> classes;  // sorted; empty for regression
  bool numeric_classes = false;

  std::vector<double> centers;              // one a feature; zero for one-hot and sparse features
  std::vector<double> deviations;           // one a feature: its standard deviation in training
  std::vector<double> coefficients;         // features x outputs, in the user's units
  std::vector<double> centered_intercepts;  // one an output
  std::vector<double> intercepts;           // one an output: the score where every feature is zero
  std::vector<double> means;  // one a feature: its mean in training; zero with no intercept

  std::vector<Calibration> calibration;  // one an output, or empty
  std::optional<Uncertainty> uncertainty;
  // The best constant prediction of each target in training, or the share of each class.
  std::vector<double> baseline;
  // With a log target, one an output: what multiplies e^score to give the mean.
  std::vector<double> smearing;
  std::vector<ResidualQuantiles> residual_quantiles;  // one a target, or none
  // Where weights are precisions: the same again, for rows that come with a weight.
  std::vector<ResidualQuantiles> weighted_quantiles;
  // Where predictions are products, one a target or none: a round bound on training's targets, for
  // a unit of exposure.
  std::vector<double> largest_rates;
  std::vector<LevelTotals> level_totals;  // with one target whose prediction is a product

  // For a term of several features that is no table, by its name: its deviation over training's
  // rows, as a share of what it would be if the features were uncorrelated. 1 where it is absent.
  std::map<std::string, double> term_spreads;

  std::vector<PathStep> path;  // by descending lambda
  std::optional<DriftBaseline> drift_baseline;
  std::vector<uint32_t> row_hashes;  // sorted; of a sample of the training rows, or none
  std::optional<Curvature> curvature;

  FitSummary summary;
  Warnings warnings;

  Memo memo;

  size_t feature_count() const { return centers.size(); }
  size_t output_count() const { return centered_intercepts.size(); }
  bool is_classifier() const { return spec.task == Task::kClassification; }

  // The names of the scores: the targets, the positive one of two classes, or every class.
  std::vector<std::string> OutputNames() const;
  // The position in `classes` of the positive one of two.
  size_t PositiveClass() const;
  bool HasProbabilities() const;
  // Whether a prediction is e^score times the exposure and the smearing factor.
  bool is_multiplicative() const;
  // Whether a regression's prediction is the sigmoid of its score.
  bool is_proportion() const;
  // For each feature, whether it is a level of an absorbed column.
  std::vector<bool> AbsorbedFeatures() const;
  // Checks that the other parts fit the features, so that a model from outside is safe to use.
  absl::Status Check() const;
};

}  // namespace linserve
