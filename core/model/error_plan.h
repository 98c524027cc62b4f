#pragma once

#include <string>
#include <vector>

#include "core/model/spec.h"

namespace linserve {

// How a sandwich allows for the fit's pull on its residuals. The names are MacKinnon and White's.
enum class Sandwich { kNone, kHc0, kHc1, kHc2, kHc3 };

// The kind of standard errors that a fit gets.
struct ErrorPlan {
  Sandwich sandwich = Sandwich::kNone;  // none for classical errors
  std::vector<std::string> clusters;    // the names of up to two columns

  bool robust() const { return sandwich != Sandwich::kNone; }
  std::string Description() const;
};

// Those that a resolved spec asks for, or else those that hold for its loss, weights and groups.
ErrorPlan PlanErrors(const Spec& spec);

}  // namespace linserve
