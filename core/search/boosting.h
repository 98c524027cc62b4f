#pragma once

#include <span>

#include "core/search/layout.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// Tables of bins over up to `order` variables, which can have sharp steps where `smooth` has none.
// They are boosted from a constant, beside those terms of `smooth` that bins cannot stand for.
// It is a Recipe::StageFit.
absl::StatusOr<TermSum> BoostTables(const Job& job, const Layout& layout, const TermSum& smooth,
                                    std::span<const uint32_t> training,
                                    std::span<const uint32_t> held, size_t order, size_t& steps);

}  // namespace linserve::gam
