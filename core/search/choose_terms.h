#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/model/summary.h"
#include "core/search/term_search.h"
#include "core/validate/search.h"

namespace linserve::gam {

// What validation made of the plain model, of curves alone, and of curves with pairs.
// The report has those three candidates, or as many as there are.
struct TermChoice : Choice {
  // Both are empty where the plain model is best.
  std::unique_ptr<Layout> layout;
  std::optional<Plan> plan;
  MemoryClaim memory;
};

// Each fold's terms and penalties are chosen on its own training rows alone.
absl::StatusOr<TermChoice> ChooseTerms(const Job& job);

// Fits the chosen terms to all rows, with any pairs that the added rows bring out.
absl::StatusOr<std::unique_ptr<TermSearch>> FitTerms(const Job& job, const Layout& layout,
                                                     const Plan& plan);

}  // namespace linserve::gam
