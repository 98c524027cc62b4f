#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/data/schema.h"
#include "core/features/feature_spec.h"
#include "core/loss/loss_kind.h"
#include "core/solve/solver_spec.h"

namespace linserve {

enum class Multiclass { kUnspecified, kSoftmax, kOneVsAll };
enum class ValidationMethod { kUnspecified, kKFold, kLeaveOneOut, kHoldout };

struct LossSpec {
  LossKind kind = LossKind::kUnspecified;
  Multiclass multiclass = Multiclass::kUnspecified;  // stays so for two classes with one score
  std::optional<std::string> positive_class;
  std::map<std::string, double> class_weights;
  bool balance_classes = false;
  bool calibrate = false;
};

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
};

}  // namespace linserve
