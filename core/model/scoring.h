#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/model/decision.h"
#include "core/model/model.h"

// The steps that prediction and evaluation share. Matrices are laid out row after row.

namespace linserve {

// Neighbouring rows of a table, with their features and finite scores.
struct ScoredRows {
  size_t first = 0;
  size_t count = 0;
  std::vector<FeatureBlock> blocks;
  std::vector<double> scores;  // count x outputs
};

// Binds the table by name and scores it, in order, in runs whose features take bounded memory.
// A warning is added unless `warnings` has one for the same reason and columns.
absl::Status ScoreTable(const Model& model, const Table& table, Warnings& warnings,
                        absl::FunctionRef<void(const ScoredRows&)> use);

// The model's own rule, or the one that replaces it. Regression takes none.
absl::StatusOr<DecisionRule> RuleFor(const Model& model, const std::optional<Decision>& decision);

// rows x classes: each class's score. With one score, the negative class has its opposite.
std::vector<double> ClassScores(const Model& model, std::span<const double> scores);

// What a classifier makes of some rows' scores.
struct Classification {
  std::vector<int32_t> labels;
  std::vector<double> log_probabilities;  // rows x classes, or empty where the model has none
  std::vector<double> probabilities;      // the same
  std::vector<double> rank_keys;          // rows x classes: what ranks the classes within a row
};

Classification Classify(const Model& model, const DecisionRule& rule,
                        std::span<const double> scores);

}  // namespace linserve
