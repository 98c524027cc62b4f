#pragma once

#include <memory>
#include <span>

#include "core/eval/evaluator.h"
#include "core/model/scoring.h"

namespace linserve {

// The part of an evaluation that depends on the task.
class TaskTally {
 public:
  virtual ~TaskTally() = default;

  // `rows` are the positions in `run` of those that count, and `responses` are theirs.
  virtual void Add(const ScoredRows& run, std::span<const uint32_t> rows,
                   const Responses& responses) = 0;
  // `weight` is that of all rows added, and above zero.
  virtual void Report(double weight, Evaluation& evaluation, Evaluation& baseline) = 0;
  virtual size_t bytes() const = 0;
};

// The model must outlive each of these.
std::unique_ptr<TaskTally> TallyOfClassifier(const Model& model, Readout readout,
                                             const EvaluateOptions& options);
std::unique_ptr<TaskTally> TallyOfRegression(const Model& model, Readout readout,
                                             std::optional<double> interval_level);

// The scores of some of a run's rows, without their offsets.
inline Matrix ScoresAt(const ScoredRows& run, std::span<const uint32_t> rows) {
  const auto count = static_cast<Index>(run.count);
  return Eigen::Map<const Coefficients>(run.scores.data(), count, std::ssize(run.scores) / count)(
      rows, Eigen::all);
}

}  // namespace linserve
