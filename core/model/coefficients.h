#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/model/inference.h"
#include "core/model/model.h"

namespace linserve {

// These mirror the API's messages of the same names.

struct Coefficient {
  std::string output;
  std::string feature;
  double value = 0;
  double effect = 0;
  std::optional<Inference> inference;
};

struct CoefficientQuery {
  size_t first = 0;
  size_t count = static_cast<size_t>(-1);
  bool largest_first = false;
  double confidence_level = 0.95;
};

// The number of coefficients, intercepts included.
size_t CoefficientCount(const Model& model);

// Up to `count` coefficients, from position `first` of the order asked for. Ranking them takes four
// bytes for each of the model's.
absl::StatusOr<std::vector<Coefficient>> ListCoefficients(const Model& model,
                                                          const CoefficientQuery& query = {});

}  // namespace linserve
