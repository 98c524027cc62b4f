#pragma once

namespace linserve {

// The values are those of the API's Loss.
enum class LossKind {
  kUnspecified,
  kSquared,
  kLogistic,
  kHinge,
  kSquaredHinge,
  kExponential,
  kPerceptron,
};

}  // namespace linserve
