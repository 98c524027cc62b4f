#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/curves/term_search.h"
#include "core/model/summary.h"

namespace linserve::curves {

// What validation made of the plain model, of curves alone, and of curves with pairs.
struct TermChoice {
  ValidationSpec validation;  // resolved
  FeatureSpec features;       // with one of each map's choices
  // Its candidates are those three, or as many as there are. None if no rows could be held out.
  ValidationReport report;
  // Both are empty where the plain model is best.
  std::unique_ptr<Layout> layout;
  std::optional<Plan> plan;
  // The rows that were held out, and the chosen candidate's scores of them.
  std::vector<uint32_t> held_rows;
  Matrix held_scores;
  MemoryClaim memory;
};

// Each fold's terms and penalties are chosen on its own training rows alone.
absl::StatusOr<TermChoice> ChooseTerms(const Job& job);

// Fits the chosen terms to all rows, with any pairs that the added rows bring out.
absl::StatusOr<std::unique_ptr<TermSearch>> FitTerms(const Job& job, const Layout& layout,
                                                     const Plan& plan);

}  // namespace linserve::curves
