#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/eval/effect_changes.h"
#include "core/eval/row_sampling.h"
#include "core/model/model.h"

namespace linserve {

// The values are those of the API's Verdict.
enum class Verdict { kBetter = 1, kTie, kWorse, kInconclusive };

// It mirrors the API's Comparison, with the other parts of its answer that need the rows.
struct Comparison {
  size_t rows = 0;
  std::string metric;
  double model_error = 0;
  double candidate_error = 0;
  double difference = 0;
  double lower = 0;
  double upper = 0;
  Verdict verdict = Verdict::kInconclusive;
  std::string doubt;
  std::vector<EffectChange> effect_changes;
  Warnings warnings;
};

struct NamedModel {
  std::string name;  // for messages
  const Model& model;
};

struct CompareOptions {
  SamplingOptions sampling;
  double tie_margin = 0.05;
  // Whether the caller may learn that some of its rows were trained on. Otherwise that is told only
  // to one who has most of the training rows already.
  bool reveal_overlap = true;
};

// Scores two models on the same rows, over any number of tables, and tests the mean of the rows'
// differences in error. Pairing cancels what makes a row hard for both.
class Comparator {
 public:
  // Refuses models that estimate different things. Both must outlive the comparator.
  static absl::StatusOr<std::unique_ptr<Comparator>> Create(const NamedModel& model,
                                                            const NamedModel& candidate,
                                                            const CompareOptions& options);
  virtual ~Comparator() = default;

  // What Add takes for each row, beside scoring it.
  static size_t BytesOfARow(const Model& model, const Model& candidate);
  // What the comparator keeps of each row, with the copies that growing and Finish make.
  static constexpr size_t kKeptBytesOfARow = 32;

  // What it keeps of the groups so far.
  virtual size_t group_bytes() const = 0;

  // The two tables hold the same rows, and the first has their weights and groups.
  virtual absl::Status Add(const Table& table, const Table& candidate_table) = 0;
  // Fails unless two rows counted.
  virtual absl::StatusOr<Comparison> Finish() const = 0;
};

}  // namespace linserve
