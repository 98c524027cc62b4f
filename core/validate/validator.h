#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/model/summary.h"
#include "core/solve/leave_one_out.h"
#include "core/validate/folds.h"

namespace linserve {

// Some rows of the job, with their scores.
struct ScoredSample {
  std::vector<uint32_t> rows;
  Matrix scores;

  void Append(std::span<const uint32_t> more_rows, const Matrix& more_scores);
};

// So many held-out rows give a regression its prediction intervals.
inline constexpr size_t kEnoughHeldOut = 5000;

// A candidate's errors in the solver's units, and the calibration that they assume.
struct Trial {
  Candidate candidate;
  std::vector<Calibration> calibration;
  ScoredSample held_out;  // a regression's last folds, unless they are large
};

// Tries one feature spec at one lambda after another, with its maps refitted inside each fold.
class Validator {
 public:
  virtual ~Validator() = default;
  // Tries the first of `lambdas`, and as many more as are quicker together. It is quickest where
  // each is a little below the last.
  virtual std::vector<Trial> TrySome(std::span<const double> lambdas) = 0;
  virtual const Design& first_design() const = 0;
};

// For rows in memory. `job` and `folds` outlive it.
absl::StatusOr<std::unique_ptr<Validator>> ValidatorOfRows(const Job& job,
                                                           const FeatureSpec& features,
                                                           const std::vector<Fold>& folds);

// What a fit to one fold's training rows scores: those, or the sample of them in `fitted_rows`, and
// the rows that it holds out.
struct FoldScores {
  Matrix fitted;
  Matrix held_out;
  size_t nonzero_count = 0;
  std::vector<uint32_t> fitted_rows;
};

// Runs fit(f) for each fold, one at a time or in parallel, and returns the first error.
absl::Status ForEachFold(size_t folds, bool in_turn, absl::FunctionRef<absl::Status(size_t)> fit);

// A candidate's errors over the folds.
Trial JudgeFolds(const Job& job, const std::vector<Fold>& folds,
                 const std::vector<FoldScores>& scores, double lambda = 0);

// One fold's errors, and the weight of the rows that it holds out.
struct FoldErrors {
  MeanError training;
  MeanError validation;
  double weight = 0;
  size_t nonzero_count = 0;
};

Candidate CandidateOverFolds(double lambda, const std::vector<FoldErrors>& folds);

// From the solver's units.
Candidate InUserUnits(const Job& job, Candidate candidate);

// Leave-one-out for ridge regression, in closed form and with the whole data's preprocessing.
std::vector<Trial> TryLeavingOneOut(const Job& job, Design& design,
                                    const std::vector<double>& lambdas);

// The scores that those errors are of, at the lambda of `fit`.
ScoredSample ScoresLeavingOneOut(const Job& job, Design& design, double lambda, const Fit& fit);

}  // namespace linserve
