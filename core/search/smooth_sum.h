#pragma once

#include "core/search/term_search.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// The tables of a finished search.
TermSum SumOf(const TermSearch& search);

}  // namespace linserve::gam
