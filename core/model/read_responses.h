#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/loss/responses.h"
#include "core/model/decision.h"
#include "core/model/spec.h"

namespace linserve {

// Rows that have a weight but take no part.
struct LeftOutRows {
  uint64_t without_target = 0;
  uint64_t without_exposure = 0;
  // Counted from 1. Zero where unknown.
  uint64_t first_without_target = 0;
  uint64_t first_without_exposure = 0;

  // Adds those of later rows.
  void Add(const LeftOutRows& later);
  void Warn(const Spec& spec, Warnings& warnings) const;
};

// The responses of every row of a table. A row that takes no part holds zeros.
struct TableResponses {
  Responses responses;
  std::vector<uint32_t> active;  // the rows of weight above zero, in order
  LeftOutRows left_out;
  std::vector<std::string> found_classes;  // sorted; only where none were given
};

// Reads the targets and offsets that a spec with its task names, for training, evaluation and
// distributed passes alike. A target that the loss cannot take, or a label that is not one of
// `classes`, is refused with its row. Without labels in `classes`, it finds them.
absl::StatusOr<TableResponses> ReadResponses(const Table& table, const Spec& spec,
                                             const std::vector<double>& weights,
                                             const ClassList& classes);

// Each row's offset plus the logarithm of its exposure, which is minus infinity for no exposure.
// Empty where the spec names neither. Rows of weight zero get 0, and no `weights` means all rows.
absl::StatusOr<Vector> ReadOffsets(const Table& table, const Spec& spec,
                                   std::span<const double> weights = {});

}  // namespace linserve
