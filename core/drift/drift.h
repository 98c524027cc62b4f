#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/drift/drift_counts.h"
#include "core/model/model.h"

namespace linserve {

// These mirror the API's messages of the same names.

struct DriftBin {
  std::string label;
  double baseline_share = 0;
  double share = 0;
};

struct ColumnDrift {
  size_t column = 0;  // in the schema
  bool drifted = false;
  double psi = 0;
  double p_value = 1;
  double score_shift = 0;
  double out_of_range = 0;
  double missing = 0;
  double baseline_missing = 0;
  double unseen = 0;
  std::vector<DriftBin> bins;
  std::vector<double> score_shifts;
};

struct Drift {
  size_t rows = 0;
  double effective_rows = 0;
  size_t uncounted_rows = 0;
  bool too_few_rows = false;
  size_t drifted_columns = 0;
  std::vector<ColumnDrift> columns;
  size_t output = 0;
  std::vector<double> score_shifts;  // one an output
  std::vector<DriftBin> prediction_bins;
  double prediction_psi = 0;
  std::optional<double> expected_accuracy;
};

// Compares counts with the baseline of the model that they were made for. The first `detailed`
// columns of the ranking get their bins and the shift of every output.
Drift DriftOf(const Model& model, const DriftCounts& counts, size_t detailed = 0);

}  // namespace linserve
