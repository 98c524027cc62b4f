#pragma once

#include <span>
#include <vector>

#include "core/search/layout.h"
#include "core/smooth/working_rows.h"

namespace linserve::gam {

// Among too many variables to give every pair a smooth term's test: the pairs in whose coarse grid
// the residuals differ most. `rows` are those of the residuals.
std::vector<TermKey> PromisingPairs(const Job& job, const Layout& layout,
                                    std::span<const uint32_t> variables,
                                    std::span<const uint32_t> rows, const OutputRows& residuals,
                                    const WorkingRows& working);

}  // namespace linserve::gam
