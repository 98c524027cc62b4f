#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "files/write/csv_writer.h"
#include "linserve/v1/prediction.pb.h"

namespace linserve::files {

// The names of the columns that a reply fills. All replies of a stream fill the same.
std::vector<std::string> PredictionHeader(const v1::PredictResponse& reply);

// Writes the cells of one of the reply's rows, in the header's order.
void WritePrediction(const v1::PredictResponse& reply, size_t row, TableWriter& table);

// Each reply of a stream repeats the warnings of those before it.
class WarningFilter {
 public:
  bool IsNew(const v1::Warning& warning);

 private:
  std::set<std::vector<std::string>> seen_;
};

}  // namespace linserve::files
