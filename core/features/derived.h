#pragma once

#include <cstddef>

#include "core/features/feature_map.h"
#include "core/features/feature_spec.h"

namespace linserve {

// How a number column follows from earlier columns. For a logarithm, `right` equals `left`.
struct Derivation {
  Operation operation = Operation::kUnspecified;
  size_t left = 0;
  size_t right = 0;

  // Whether the operands are numbers, or the timestamps of a difference.
  bool Suits(const Schema& earlier) const;
};

// Appends the column to `inputs.derived`. A result that is not finite is an error.
absl::Status Derive(const Derivation& derivation, MapInputs& inputs);

}  // namespace linserve
