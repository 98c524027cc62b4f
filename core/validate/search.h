#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/design/design.h"
#include "core/design/job.h"
#include "core/model/summary.h"
#include "core/validate/validator.h"

namespace linserve {

// The setting to fit the model with.
struct Choice {
  FeatureSpec features;  // with one degree or count in each map
  double lambda = 0;
  ValidationSpec validation;               // resolved, if any ran
  std::optional<ValidationReport> report;  // likewise
  bool closed_form = false;                // whether that was leave-one-out without refits
  std::vector<size_t> same_features;       // the report's candidates that differ only in lambda
  std::vector<Calibration> calibration;
  ScoredSample held_out;           // as its Trial has it, or empty
  std::unique_ptr<Design> design;  // of all rows, where validation has already built it
  Warnings warnings;
};

// A way of holding rows out.
struct FoldPlan {
  ValidationSpec validation;  // resolved
  size_t count = 0;
  std::function<absl::StatusOr<std::unique_ptr<Validator>>(const FeatureSpec&)> validator;
};

// The folds of a resolved `validation`, less any held-out row whose class its fold never saw.
// `memory` claims their size.
absl::StatusOr<std::vector<Fold>> FairFolds(const Job& job, const ValidationSpec& validation,
                                            MemoryClaim& memory);

// Compares every combination of the spec's degrees, counts and lambdas by validation, unless the
// spec leaves nothing to choose and asks for none. Without `plan` it splits the job's own rows.
absl::StatusOr<Choice> Choose(const Job& job, FoldPlan plan = {});

}  // namespace linserve
