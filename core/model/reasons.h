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

// Appends each row's `count` reasons of the largest size, with empty ones where it has fewer. They
// explain the model's only score, or that of the row's label. A column's value is its contribution.
// A text that has a bag of words gives those words instead, each with what it adds to the score.
void AppendReasons(const Model& model, const Explainer& explainer, const ScoredRows& rows,
                   std::span<const int32_t> labels, size_t count, std::vector<Reason>& reasons);

// The length of the longest name that a reason can have.
size_t LongestReason(const Model& model);

}  // namespace linserve
