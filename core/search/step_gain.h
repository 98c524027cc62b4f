#pragma once

#include <span>

#include "core/search/layout.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// The share of `smooth`'s loss that a score for each of many bins of each single variable could
// remove, with three standard errors added. Over few rows those make it large.
absl::StatusOr<double> MostGainOfSteps(const Job& job, const Layout& layout, const TermSum& smooth,
                                       std::span<const uint32_t> training);

}  // namespace linserve::gam
