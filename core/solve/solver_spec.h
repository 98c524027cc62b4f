#pragma once

#include <cstdint>
#include <optional>

namespace linserve {

enum class SolverKind { kUnspecified, kGradientDescent, kSgd };

// How the objective is minimised.
struct SolverSpec {
  SolverKind kind = SolverKind::kUnspecified;
  std::optional<double> tolerance;
  std::optional<uint32_t> max_iterations;
  std::optional<double> learning_rate;
  std::optional<uint32_t> batch_size;
  uint64_t seed = 0;
};

}  // namespace linserve
