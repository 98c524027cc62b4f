#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/schema.h"
#include "core/features/feature_set.h"
#include "core/model/spec.h"
#include "core/model/summary.h"

namespace linserve {

// Turns one score into the probability sigmoid(slope * score + shift).
struct Calibration {
  double slope = 1;
  double shift = 0;
};

// The sampling uncertainty of an unpenalised fit.
struct Uncertainty {
  // Of Student's t. Infinity means the normal distribution.
  double degrees_of_freedom = 0;
  // (features + 1) x outputs, feature after feature, with the intercept last. Levels are contrasts
  // with their reference. The error is NaN where the data do not determine the estimate, and for
  // a reference level itself.
  std::vector<double> estimates;
  std::vector<double> std_errors;
  // For each feature, the feature of its reference level (itself, for a reference), or -1.
  std::vector<int64_t> references;
  // Regression only: F, (features + 1) x rank, laid out as above. With u = (features - centers, 1),
  // a new observation's variance is residual_std_dev^2 * (1 + |F'u|^2).
  std::vector<double> interval_factor;
};

// A fitted model. It is shared between threads as a pointer to const.
//
//     score_k = centered_intercepts[k] + sum_j coefficients[j * outputs + k] * (feature_j -
//     centers[j])
//
// Centring keeps scores exact where a feature has a large offset.
struct Model {
  Spec spec;  // resolved
  Schema schema;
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
  std::vector<double> baseline;  // training's mean of each target, or share of each class

  FitSummary summary;
  Warnings warnings;

  size_t feature_count() const { return centers.size(); }
  size_t output_count() const { return centered_intercepts.size(); }
  bool is_classifier() const { return spec.task == Task::kClassification; }

  // The names of the scores: the targets, the positive one of two classes, or every class.
  std::vector<std::string> OutputNames() const;
  // The position in `classes` of the positive one of two.
  size_t PositiveClass() const;
  bool HasProbabilities() const;
  // Checks that the parts fit together, so that a model from outside is safe to use.
  absl::Status Check() const;
};

}  // namespace linserve
