#pragma once

#include <vector>

#include <absl/status/status.h>

#include "core/model/model.h"
#include "core/model/scoring.h"

namespace linserve {

// Prediction intervals: Student's for unpenalised least squares of one spread, and otherwise
// conformal ones.

// One end of a target's conformal intervals, which has the share `below` of new targets below it.
class ConformalEnd {
 public:
  // The table must outlive this.
  ConformalEnd(const Model& model, const ResidualQuantiles& table, double below);

  // For a row of the bound inputs. Only a table of weighted rows reads `weight`.
  double At(double prediction, const Table& inputs, size_t row, double weight) const;

 private:
  const ResidualQuantiles& table_;
  std::vector<double> residuals_;  // one for each of the table's predictions
  bool relative_;
  bool proportion_;
};

// Refuses a level out of range, and says why a model has no intervals.
absl::Status CheckIntervals(const Model& model, double level);

// How many numbers AppendIntervals holds for each row.
size_t IntervalNumbers(const Model& model);

// Appends rows x targets ends. The model and the level have passed CheckIntervals.
void AppendIntervals(const Model& model, const ScoredRows& rows, double level,
                     std::vector<double>& lower, std::vector<double>& upper);

}  // namespace linserve
