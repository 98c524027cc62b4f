#pragma once

#include <memory>
#include <vector>

#include "core/model/summary.h"
#include "core/train/design.h"
#include "core/train/folds.h"
#include "core/train/job.h"

namespace linserve {

// A candidate's errors in the solver's units, and the calibration that they assume.
struct Trial {
  Candidate candidate;
  std::vector<Calibration> calibration;
};

// Tries one feature spec at one lambda after another, with its maps refitted inside each fold.
class FoldValidator {
 public:
  // `job` and `folds` outlive it.
  static absl::StatusOr<FoldValidator> Create(const Job& job, const FeatureSpec& features,
                                              const std::vector<Fold>& folds);

  // Quickest where each lambda is a little below the last.
  Trial Try(double lambda);

  const Design& first_design() const { return *designs_.front(); }

 private:
  FoldValidator(const Job& job, const std::vector<Fold>& folds)
      : job_(job), folds_(folds), designs_(folds.size()) {}

  const Job& job_;
  const std::vector<Fold>& folds_;
  std::vector<std::unique_ptr<Design>> designs_;
};

// Leave-one-out for ridge regression, in closed form and with the whole data's preprocessing.
std::vector<Trial> TryLeavingOneOut(Design& design, const std::vector<double>& lambdas);

}  // namespace linserve
