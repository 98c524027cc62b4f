#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/features/feature_map.h"
#include "core/features/feature_spec.h"

namespace linserve {

struct Summand {
  size_t column = 0;
  double factor = 0;
  double fill = 0;  // for a missing cell

  bool operator==(const Summand&) const = default;
};

// How a number column follows from earlier columns. For a logarithm, `right` equals `left`.
struct Derivation {
  Operation operation = Operation::kUnspecified;
  size_t left = 0;
  size_t right = 0;
  // Automatic features make these, as the stored Derivation describes them.
  std::vector<Summand> summands;
  std::optional<uint32_t> element;
  bool positive_divisor = false;

  bool operator==(const Derivation&) const = default;
  std::vector<size_t> Operands() const;

  // Whether the operands are numbers, or the timestamps of a difference.
  bool Suits(const Schema& earlier) const;
};

// The column's cell in each row. A result that is not finite is an error, which gives its `name`.
absl::StatusOr<std::vector<double>> DerivedValues(const Derivation& derivation,
                                                  const MapInputs& inputs, const std::string& name);

// Appends the column to `inputs.derived`. A result that is not finite is an error.
absl::Status Derive(const Derivation& derivation, MapInputs& inputs);

}  // namespace linserve
