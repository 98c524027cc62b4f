#pragma once

#include <string>
#include <vector>

#include "core/features/axis.h"

namespace linserve {

// A table has at most so many axes. A row has weight in up to 2^axes of its cells.
inline constexpr size_t kMaxAxes = 8;

// The cells of a table: one for each combination of its axes' slots, with the last axis running
// fastest. The axes outlive it.
struct Grid {
  std::vector<const Axis*> axes;

  // It stops at 10^15, so that no count of a refused table overflows.
  size_t cells() const;
  // The distance between cells that differ by one slot of axis `a`.
  size_t Stride(size_t a) const;
  size_t SlotOf(size_t cell, size_t a) const { return cell / Stride(a) % axes[a]->slots(); }
  // Such as "age:zone".
  std::string Name(ColumnNames names) const;
  // Such as "age=30:zone=north".
  FeatureLabel Label(size_t cell, ColumnNames names) const;
};

}  // namespace linserve
