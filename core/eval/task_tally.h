#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/eval/evaluator.h"
#include "core/eval/sampling.h"
#include "core/model/scoring.h"

namespace linserve {

// What a model makes of a run's scores.
struct RunReadings {
  Classification classified;
  // A regression's prediction intervals, if they are measured.
  std::vector<double> lower;
  std::vector<double> upper;
  std::span<const GroupKeys> groups;  // from the run's first row on, or empty

  Group GroupOf(size_t row) const { return groups.empty() ? Group() : groups[row]; }
};

// The part of an evaluation that depends on the task.
class TaskTally {
 public:
  virtual ~TaskTally() = default;

  // What this tally, and any other with the same options, needs of a whole run.
  virtual RunReadings Read(const ScoredRows& run) const = 0;
  // `rows` are the positions in `run` of those that count, and `responses` are theirs.
  virtual void Add(const ScoredRows& run, const RunReadings& readings,
                   std::span<const uint32_t> rows, const Responses& responses) = 0;
  // `weight` is that of all rows added, and above zero.
  virtual void Report(double weight, Evaluation& evaluation, Evaluation& baseline) = 0;
  virtual size_t bytes() const = 0;
};

// The model must outlive each of these.
std::unique_ptr<TaskTally> TallyOfClassifier(const Model& model, Readout readout,
                                             const EvaluateOptions& options);
std::unique_ptr<TaskTally> TallyOfRegression(const Model& model, Readout readout,
                                             const EvaluateOptions& options);

// Some rows of a matrix that is laid out row after row.
inline Matrix RowsOf(std::span<const double> numbers, size_t row_count,
                     std::span<const uint32_t> rows) {
  const auto count = static_cast<Index>(row_count);
  return Eigen::Map<const Coefficients>(numbers.data(), count, std::ssize(numbers) / count)(
      rows, Eigen::all);
}

// The scores of some of a run's rows, without their offsets.
inline Matrix ScoresAt(const ScoredRows& run, std::span<const uint32_t> rows) {
  return RowsOf(run.scores, run.count, rows);
}

}  // namespace linserve
