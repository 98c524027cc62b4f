#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/eval/evaluation.h"
#include "core/eval/row_sampling.h"
#include "core/model/model.h"

namespace linserve {

struct EvaluateOptions {
  SamplingOptions sampling;
  std::optional<Decision> decision;
  bool curves = false;
  std::optional<double> interval_level;
  size_t top_k = 0;
  std::optional<double> abstain_below;
  std::string by;
  bool bands = false;
};

struct EvaluationResult {
  Evaluation evaluation;
  Evaluation baseline;
  Warnings warnings;
  std::vector<Segment> segments;
  std::vector<SegmentGap> gaps;
};

// Compares a model's predictions with known targets, over any number of tables.
class Evaluator {
 public:
  static absl::StatusOr<std::unique_ptr<Evaluator>> Create(std::shared_ptr<const Model> model,
                                                           EvaluateOptions options);
  virtual ~Evaluator() = default;

  virtual absl::Status Add(const Table& table) = 0;
  // What the evaluator holds. It grows with a classifier's rows, because AUC needs every score. A
  // regression's is bounded.
  virtual size_t bytes() const = 0;
  // Fails if no row counted.
  virtual absl::StatusOr<EvaluationResult> Finish() = 0;
};

}  // namespace linserve
