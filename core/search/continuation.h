#pragma once

#include "core/search/layout.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// Says what a table is beyond its rows, by adding knots there. A curve goes on where the rows show
// it to be straight at that end, for a distance in proportion to the straight part, and is flat
// from there. A score that `multiplies` the prediction by e^score goes on less far. After the last
// time, a table over time settles at its recent mean.
void ContinueTable(const Layout& layout, bool multiplies, FittedTable& table);

}  // namespace linserve::gam
