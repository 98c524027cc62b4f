#pragma once

#include <span>

#include "core/search/links.h"
#include "core/search/term_search.h"
#include "core/search/term_sum.h"
#include "core/solve/descent.h"

namespace linserve::gam {

// What validation has settled about a model, from which it can be fitted to any rows.
struct Recipe {
  // Fits a further model after `start`, with up to `order` columns in a term and up to `steps`
  // steps. With `held` rows it sets that to the number with their least error.
  using StageFit = absl::StatusOr<TermSum>(const Job& job, const Layout& layout,
                                           const TermSum& start, std::span<const uint32_t> training,
                                           std::span<const uint32_t> held, size_t order,
                                           size_t& steps);
  // Such a model, which is averaged with the one so far.
  struct Stage {
    StageFit* fit = nullptr;
    size_t order = 0;
    size_t steps = 0;
    double share = 0;
  };

  LinkChoice link;
  Plan smooth;
  bool has_pairs = false;
  std::vector<Stage> stages;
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
