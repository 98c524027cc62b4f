#pragma once

#include <span>
#include <vector>

#include "core/features/feature_state.h"
#include "core/model/model.h"

namespace linserve {

// Gives each column that the maps and derivations read the position `places[its position]`.
void RenumberColumns(std::span<const size_t> places, FeatureState& state);

// Sets `intercepts` from the centred ones.
void UpdateIntercepts(Model& model);

// Removes what describes the predictions of a fit, once they have changed: its training figures,
// prediction intervals, path, curvature and drift baseline.
void ForgetPredictions(Model& model);

// Removes the terms that are marked, and then the columns that nothing reads. The mean of each goes
// to the intercept. It forgets the predictions, and refuses to leave no term.
absl::Status DropTerms(const std::vector<bool>& dropped, Model& model);

}  // namespace linserve
