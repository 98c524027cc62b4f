#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fault.h"
#include "core/model/spec.h"

namespace linserve {

// These mirror the API's messages of the same names.

struct MapSetting {
  std::string name;
  uint32_t value = 0;

  bool operator==(const MapSetting&) const = default;
};

struct Candidate {
  double lambda = 0;
  std::vector<MapSetting> settings;
  double training_error = 0;
  double training_spread = 0;
  double validation_error = 0;
  double validation_spread = 0;
  bool chosen = false;
  size_t nonzero_count = 0;
};

struct ValidationReport {
  ValidationMethod method = ValidationMethod::kUnspecified;
  size_t folds = 0;
  std::string metric;
  std::vector<Candidate> candidates;
};

struct TermImportance {
  std::string term;
  double importance = 0;
};

struct FitSummary {
  std::string solver;
  size_t rows = 0;
  size_t iterations = 0;
  size_t passes = 0;
  double objective = 0;
  double stopping_measure = 0;
  bool converged = false;
  double fit_seconds = 0;
  double lambda = 0;
  std::map<std::string, double> training_metrics;
  std::optional<ValidationReport> validation;
  Fault no_inference;  // without a cause where there are standard errors
  std::vector<double> residual_std_devs;
  std::optional<size_t> nonzero_count;
  std::vector<TermImportance> terms;
  double curve_gain = 0;
  std::string standard_errors;
};

}  // namespace linserve
