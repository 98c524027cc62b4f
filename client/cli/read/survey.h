#pragma once

#include <vector>

#include "client/cli/read/column_plan.h"
#include "client/cli/read/input.h"
#include "client/cli/read/rows.h"

namespace linserve::cli {

// Settles how to read each column, and rewinds the input. It reads a sample, and goes on only for
// columns that the sample leaves open: no values yet, or an unclear decimal mark or date order.
// Fails where the file stays ambiguous, naming the line, the column and the flag.
TablePlan Survey(Input& input, Rows& rows, const ReadOptions& options,
                 std::vector<ColumnRequest> requests);

}  // namespace linserve::cli
