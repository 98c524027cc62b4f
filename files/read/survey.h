#pragma once

#include <vector>

#include "files/read/column_plan.h"
#include "files/read/input.h"
#include "files/read/rows.h"

namespace linserve::files {

// Settles how to read each column, and rewinds the input. It reads a sample, and goes on only for
// columns that the sample leaves open: no values yet, or an unclear decimal mark or date order.
// What stays ambiguous is among the plan's faults.
TablePlan Survey(Input& input, Rows& rows, const ReadOptions& options,
                 std::vector<ColumnRequest> requests);

}  // namespace linserve::files
