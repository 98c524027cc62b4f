#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/data/schema.h"
#include "core/features/feature_spec.h"
#include "core/loss/loss_spec.h"
#include "core/solve/solver_spec.h"

namespace linserve {

enum class ValidationMethod { kUnspecified, kKFold, kLeaveOneOut, kHoldout };
enum class Selection { kUnspecified, kBest, kOneSe };
enum class StandardErrors { kUnspecified, kClassical, kHc0, kHc1, kHc3 };
enum class WeightMeaning { kUnspecified, kFrequency, kPrecision, kSampling };

struct PenaltySpec {
  std::vector<double> lambdas;
  double l1_ratio = 0;
};

struct ValidationSpec {
  ValidationMethod method = ValidationMethod::kUnspecified;
  std::optional<uint32_t> folds;
  std::optional<double> holdout_fraction;
  std::string group_column;
  std::string time_column;
  uint64_t seed = 0;
  Selection select = Selection::kUnspecified;

  bool operator==(const ValidationSpec&) const = default;
};

struct Cost {
  std::string actual;
  std::string predicted;
  double cost = 0;
};

// How probabilities become labels.
struct Decision {
  std::optional<double> threshold;
  std::vector<Cost> costs;
};

// How the uncertainty of an unpenalised fit is measured.
struct InferenceSpec {
  StandardErrors errors = StandardErrors::kUnspecified;
  std::string cluster_column;
  WeightMeaning weights_are = WeightMeaning::kUnspecified;
  std::string second_cluster_column;

  bool operator==(const InferenceSpec&) const = default;

  bool automatic() const { return errors == StandardErrors::kUnspecified; }
  // Whether it asks for errors of some kind, so that a fit without any is refused.
  bool demands_errors() const { return !automatic() || !cluster_column.empty(); }
};

// What to fit. It mirrors the API's Spec, whose comments define every field.
struct Spec {
  std::vector<std::string> targets;
  Task task = Task::kUnspecified;
  std::string weight_column;
  InputSpec inputs;
  FeatureSpec features;
  LossSpec loss;
  PenaltySpec penalty;
  SolverSpec solver;
  ValidationSpec validation;
  Decision decision;
  std::string exposure_column;
  std::string offset_column;
  InferenceSpec inference;
  std::vector<std::string> absorb_columns;
  std::vector<std::string> control_columns;

  bool has_offsets() const { return !exposure_column.empty() || !offset_column.empty(); }
  bool has_class_weights() const { return loss.balance_classes || !loss.class_weights.empty(); }
  bool controls(const std::string& column) const {
    return std::ranges::count(control_columns, column) > 0;
  }
  bool absorbs(const std::string& column) const {
    return std::ranges::count(absorb_columns, column) > 0;
  }
};

}  // namespace linserve
