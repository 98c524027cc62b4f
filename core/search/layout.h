#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/design/job.h"
#include "core/features/feature_state.h"
#include "core/solve/ordered.h"

namespace linserve::gam {

// What may have a curve and share a term: a number, a part of a timestamp, or a category.
struct Variable {
  size_t column = 0;
  TimePart part = TimePart::kUnspecified;
  const Axis* levels = nullptr;  // for a category
  double direction = 0;          // 1 if the score must not fall as it grows, -1 if not rise
  bool is_number = false;
  bool is_control = false;   // it always has a curve, which the spec's limit does not count
  bool has_own_map = false;  // whether a spline or bins stand in for its curve

  // Whether it is the time itself, whose new values all lie beyond training's.
  bool is_trend() const {
    return !is_number && levels == nullptr && part == TimePart::kUnspecified;
  }
};

// A map of the plain model that stays as it is, such as a bag of words.
struct KeptMap {
  const FeatureMap* map = nullptr;
  std::vector<FeatureBlock> blocks;  // of every row
  std::vector<Ordering> orderings;
};

// The plain model's features, sorted into those that curves replace and those that stay, and the
// limits that the spec sets on the search.
struct Layout {
  static absl::StatusOr<Layout> Of(const Job& job, const FeatureSpec& spec);

  bool MayInteract(uint32_t a, uint32_t b) const;
  const Cells& CellsOf(uint32_t variable) const {
    return inputs.column(variables[variable].column).cells;
  }

  FeatureSet plain;  // with a derived column for each element of a short vector
  MapInputs inputs;  // with the derived columns
  std::vector<Variable> variables;
  std::vector<KeptMap> kept;
  size_t max_terms = SIZE_MAX;
  size_t max_order = SIZE_MAX;
  // Pairs of columns that share no term, both ways round. A column beside itself shares none.
  std::set<std::pair<size_t, size_t>> apart;
  MemoryClaim memory;
};

// Names a smooth term, whatever rows it is fitted to.
struct TermKey {
  enum class Kind {
    kCurve,  // or the levels of a category
    kCodes,  // a value of its own for each distinct number, as a postcode needs
    kPair,
    kFinePair,  // with more knots
    kKept,
    kRatio,  // a curve of the first variable over the second
  };
  Kind kind = Kind::kCurve;
  uint32_t first = 0;  // a variable, or a kept map
  uint32_t second = 0;

  bool is_pair() const { return kind == Kind::kPair || kind == Kind::kFinePair; }
  bool operator==(const TermKey&) const = default;
};

}  // namespace linserve::gam
