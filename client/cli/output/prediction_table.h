#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/cli/output/table_writer.h"
#include "linserve/v1/prediction.pb.h"

namespace linserve::cli {

// The names of the columns that a reply fills. All replies of a stream fill the same.
std::vector<std::string> PredictionHeader(const v1::PredictResponse& reply);

// Writes the cells of one of the reply's rows, in the header's order.
void WritePrediction(const v1::PredictResponse& reply, size_t row, TableWriter& table);

}  // namespace linserve::cli
