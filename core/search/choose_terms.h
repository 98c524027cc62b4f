#pragma once

#include <memory>
#include <optional>

#include "core/search/recipe.h"
#include "core/validate/search.h"

namespace linserve::gam {

// What validation made of automatic features. Its report has the plain model, and then the best
// candidate of each order of terms.
struct TermChoice : Choice {
  // Both are empty where the plain model is best.
  std::unique_ptr<Layout> layout;
  std::optional<Recipe> recipe;
  MemoryClaim memory;
};

// Each fold's terms and penalties are chosen on its own training rows alone. It leaves the job with
// the link that it chose.
absl::StatusOr<TermChoice> ChooseTerms(Job& job);

}  // namespace linserve::gam
