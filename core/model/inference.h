#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/model.h"

namespace linserve {

// These mirror the API's messages of the same names.

struct Inference {
  double estimate = 0;
  std::string reference;
  double std_error = 0;
  double statistic = 0;
  double p_value = 0;
  double lower = 0;
  double upper = 0;
  double degrees_of_freedom = 0;
};

struct Estimate {
  std::string output;
  std::string feature;
  std::optional<Inference> inference;
  std::string note;
  std::optional<double> untested;
};

struct PathCoefficient {
  double lambda = 0;
  std::string output;
  std::string feature;
  double coefficient = 0;
  double effect = 0;
};

// Tables about a model's coefficients, a row at a time. The intercept counts as the feature after
// the last.
class InferenceTable {
 public:
  // The model must outlive the table.
  static absl::StatusOr<InferenceTable> Create(const Model& model, double confidence_level);

  double confidence_level() const { return confidence_level_; }
  std::string FeatureName(size_t feature) const;
  const std::string& OutputName(size_t output) const { return outputs_[output]; }
  std::optional<Inference> At(size_t feature, size_t output) const;

  // One quantity a row: each output in turn with its intercept first, less the reference levels,
  // softmax's reference class and whatever is absorbed. None without standard errors.
  size_t EstimateCount() const;
  Estimate EstimateAt(size_t position) const;

  // One row for each coefficient of the model's path.
  size_t PathCount() const;
  PathCoefficient PathAt(size_t position) const;

 private:
  InferenceTable(const Model& model, double confidence_level);

  const Model* model_;
  std::vector<std::string> outputs_;
  std::vector<size_t> estimated_;  // the features that EstimateAt lists
  std::string reference_levels_;   // all of them, joined
  size_t first_output_;            // 1 where the first class is the reference
  double confidence_level_;
  double critical_ = 0;  // at the model's common degrees of freedom
};

}  // namespace linserve
