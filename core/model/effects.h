#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/model/model.h"

namespace linserve {

// These mirror the API's messages of the same names.

struct EffectAxis {
  std::string name;
  std::vector<std::string> labels;
  std::vector<double> knots;
  std::string time_zone;
};

struct Effect {
  std::string term;
  std::vector<EffectAxis> axes;
  std::vector<double> values;  // cells x outputs
  std::vector<double> errors;
  std::vector<double> shares;
  double importance = 0;
  std::vector<double> deviations;
};

// One for each of `model.features.terms()`.
std::vector<Effect> EffectsOfTerms(const Model& model);

// The intercept, and then every term of the model with the most important first.
std::vector<Effect> ListEffects(const Model& model);

// The names and importances of those terms, less the intercept.
std::vector<TermImportance> RankTerms(const Model& model);

}  // namespace linserve
