#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/model/contributions.h"
#include "core/model/model.h"
#include "core/model/scoring.h"

namespace linserve {

inline constexpr size_t kMostReasons = 100;

// A column or a word, and its part in a score.
struct Reason {
  std::string name;
  double value = 0;
};

// The way that a reason must have pushed: up or down, in the score of one output.
struct Push {
  size_t output = 0;
  double sign = 1;

  // From a label, or for a regression from "higher" or "lower".
  static absl::StatusOr<Push> Toward(const Model& model, const std::string& toward);
};

// Appends each row's `count` reasons of the largest size, with empty ones where it has fewer. They
// explain the score that `push` names, or else the model's only one or that of the row's label. A
// column's value is its contribution. A text that has a bag of words gives those words instead,
// each with what it adds to the score.
void AppendReasons(const Model& model, const Explainer& explainer, const ScoredRows& rows,
                   std::span<const int32_t> labels, size_t count, const std::optional<Push>& push,
                   std::vector<Reason>& reasons);

// The length of the longest name that a reason can have.
size_t LongestReason(const Model& model);

}  // namespace linserve
