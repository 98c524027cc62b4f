#pragma once

#include <span>

#include "core/search/links.h"
#include "core/search/term_search.h"
#include "core/search/term_sum.h"
#include "core/solve/descent.h"

namespace linserve::gam {

// What validation has settled about a model, from which it can be fitted to any rows.
struct Recipe {
  // A further model, which is averaged with the one so far.
  struct Stage {
    size_t steps = 0;
    double share = 0;
  };

  LinkChoice link;
  Plan smooth;
  bool has_pairs = false;
  size_t boosted_order = 0;
  Stage boosted;
  Stage sums;
};

struct RecipeFit {
  TermSum sum;
  Solution solution;  // how the smooth terms' solver ended
};

// The job has the recipe's link. A `final` fit learns the smooth terms' variances again, looks for
// more pairs, and gives its curves their full bands.
absl::StatusOr<RecipeFit> FitRecipe(const Job& job, const Layout& layout, const Recipe& recipe,
                                    const std::vector<uint32_t>& rows, bool final);

}  // namespace linserve::gam
