#pragma once

#include <span>

#include "core/search/layout.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// Half of `model`, and beside it curves of weighted sums of the numbers: projection pursuit, fitted
// as a network with one hidden layer. It is a Recipe::StageFit.
absl::StatusOr<TermSum> FitWeightedSums(const Job& job, const Layout& layout, const TermSum& model,
                                        std::span<const uint32_t> training,
                                        std::span<const uint32_t> held, size_t order,
                                        size_t& steps);

}  // namespace linserve::gam
