#pragma once

#include "core/diagnose/fit_totals.h"
#include "core/validate/search.h"

// The steps from a fit to a model, which every way of training shares.
namespace linserve {

// What a final fit has found, in the user's units.
struct Estimates {
  const FeatureSet& features;
  const Vector& centers;
  const Moments& moments;
  Coefficients coefficients;  // with the score where every feature is zero as one more feature
  Vector centered_intercepts;
  const Solution& solution;  // for how the solver ended
};

// The model with its spec, its summary of the solver and validation, and the warnings so far.
absl::StatusOr<Model> AssembleModel(const Job& job, const Choice& choice, const Estimates& fit);

// Adds the training metrics, and the warnings that follow from them. `constants` are the scores of
// the best constant.
absl::Status AddTotals(const Job& job, const Vector& constants, const FitTotals& totals,
                       Model& model);

}  // namespace linserve
