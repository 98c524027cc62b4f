#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/design/job.h"
#include "core/features/feature_state.h"

namespace linserve::gam {

// What may have a curve and be in a pair: a number, a part of a timestamp, or a category.
struct Variable {
  size_t column = 0;
  TimePart part = TimePart::kUnspecified;
  const Axis* levels = nullptr;  // for a category
  double direction = 0;          // 1 if the score must not fall as it grows, -1 if not rise
};

// A map of the plain model that stays as it is, such as a bag of words.
struct KeptMap {
  const FeatureMap* map = nullptr;
  std::vector<FeatureBlock> blocks;  // of every row
};

// The plain model's features, sorted into those that curves replace and those that stay.
struct Layout {
  static absl::StatusOr<Layout> Of(const Job& job, const FeatureSpec& spec);

  FeatureSet plain;
  MapInputs inputs;  // with the derived columns
  std::vector<Variable> variables;
  std::vector<KeptMap> kept;
  MemoryClaim memory;
};

// Names a term, whatever rows it is fitted to.
struct TermKey {
  enum class Kind {
    kCurve,  // or the levels of a category
    kCodes,  // a value of its own for each distinct number, as a postcode needs
    kPair,
    kFinePair,  // with more knots
    kKept,
  };
  Kind kind = Kind::kCurve;
  uint32_t first = 0;  // a variable, or a kept map
  uint32_t second = 0;

  bool is_pair() const { return kind == Kind::kPair || kind == Kind::kFinePair; }
  bool operator==(const TermKey&) const = default;
};

}  // namespace linserve::gam
