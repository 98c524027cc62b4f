#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/eval/effect_changes.h"
#include "core/model/model.h"

namespace linserve {

// The values are those of the API's Verdict.
enum class Verdict { kBetter = 1, kTie, kWorse };

// It mirrors the API's Comparison, with the other parts of its answer that need the rows.
struct Comparison {
  size_t rows = 0;
  std::string metric;
  double model_error = 0;
  double candidate_error = 0;
  double difference = 0;
  double lower = 0;
  double upper = 0;
  Verdict verdict = Verdict::kTie;
  std::vector<EffectChange> effect_changes;
  Warnings warnings;
};

struct NamedModel {
  std::string name;  // for messages
  const Model& model;
};

struct CompareOptions {
  std::string weight_column;
  WeightMeaning weights_are = WeightMeaning::kUnspecified;
};

// Scores two models on the same rows, over any number of tables, and tests the mean of the rows'
// differences in error. Pairing cancels what makes a row hard for both.
class Comparator {
 public:
  // Refuses models with different targets, tasks or classes. Both must outlive the comparator.
  static absl::StatusOr<std::unique_ptr<Comparator>> Create(const NamedModel& model,
                                                            const NamedModel& candidate,
                                                            const CompareOptions& options);
  virtual ~Comparator() = default;

  // What Add takes for each row, beside scoring it. A comparator itself does not grow.
  static size_t BytesOfARow(const Model& model, const Model& candidate);

  // The two tables hold the same rows, and the first has their weights.
  virtual absl::Status Add(const Table& table, const Table& candidate_table) = 0;
  // Fails unless two rows counted.
  virtual absl::StatusOr<Comparison> Finish() const = 0;
};

}  // namespace linserve
