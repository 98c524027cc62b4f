#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/features/axis.h"
#include "core/linalg/matrix.h"

namespace linserve::gam {

// An axis with the positions of some rows on it, and a basis for the tables over it. Every function
// of the basis has a mean of zero over those rows, so a curve does not overlap the intercept, nor a
// pair the curves of independent columns.
class MarginalBasis {
 public:
  enum class Kind {
    kSlots,  // one function a slot: unrelated values, as for levels
    // The eigenfunctions of the covariance exp(-|r - r'|) in the knots' rank r, smoothest first.
    // They have variance 1 and are uncorrelated over the rows.
    kEigenfunctions,
    kEigenfunctionsAndLine,  // then a straight line in the column's units, and the missing slot
  };
  enum class Direction { kToTable, kFromTable, kFromTableSquared };

  // `weights` has one entry for each of `rows`, which are rising.
  MarginalBasis(Axis axis, Kind kind, const Cells& cells, std::span<const uint32_t> rows,
                const Vector& weights);

  const Axis& axis() const { return axis_; }
  Index slots() const { return masses_.size(); }
  Index size() const { return has_eigenfunctions() ? basis_.cols() : slots(); }
  bool has_eigenfunctions() const { return basis_.size() > 0; }
  // Slots x size. Empty for Kind::kSlots.
  const Matrix& basis() const { return basis_; }
  // Each eigenfunction's eigenvalue over the first's. For evenly spread rows the j-th is about 1 /
  // j^2.
  const Vector& spectrum() const { return spectrum_; }

  // Whether any row lies between two knots. If so, a row's position is its slot above 16 bits of
  // share. Otherwise it is the slot, or slots() for none.
  bool interpolates() const { return interpolates_; }
  const uint32_t* positions() const { return positions_.data(); }
  static constexpr int kShareBits = 16;
  static float ShareOf(uint32_t position) {
    return static_cast<float>(static_cast<int32_t>(position & 0xFFFF)) * 0x1p-16F;
  }

  // The basis, its transpose, or the transpose of its squares, times `in`.
  Matrix Apply(Direction direction, const ConstBlock& in) const;

 private:
  void FindEigenfunctions(const Vector& overlaps);
  void AppendLineAndMissingSlot();

  Axis axis_;
  std::vector<uint32_t> positions_;
  bool interpolates_ = false;
  Vector masses_;  // each slot's share of the weight
  Vector spectrum_;
  Matrix basis_;
  Matrix transposed_;
  Matrix squares_;  // transposed
};

}  // namespace linserve::gam
