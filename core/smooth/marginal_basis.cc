#include "core/smooth/marginal_basis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/take_rows.h"
#include "core/linalg/decompositions.h"

namespace linserve::gam {

MarginalBasis::MarginalBasis(Axis axis, Kind kind, const Cells& cells,
                             std::span<const uint32_t> rows, const Vector& weights)
    : axis_(std::move(axis)), positions_(rows.size()) {
  const auto count = static_cast<uint32_t>(axis_.slots());
  std::vector<AxisPosition> located(rows.size());
  // Rows that ascend from 0 to their count are the first ones, and need no copy.
  axis_.Locate(rows.back() + 1 == rows.size() ? cells : TakeRows(cells, rows), 0, located);
  interpolates_ = std::ranges::any_of(located, [](AxisPosition at) { return at.share > 0; });
  Vector masses = Vector::Zero(count + 2);
  Vector overlaps = Vector::Zero(count + 1);  // the mean product of a slot's weight and the next's
  for (size_t i = 0; i < rows.size(); ++i) {
    const double share = located[i].share;
    const uint32_t slot = std::min(static_cast<uint32_t>(located[i].slot), count);
    const auto steps = std::min<uint32_t>(static_cast<uint32_t>(share * 0x1p16), 0xFFFF);
    positions_[i] = interpolates_ ? slot << kShareBits | steps : slot;
    const double weight = weights[static_cast<Index>(i)];
    masses[slot] += weight * (1 - share);
    masses[slot + 1] += weight * share;
    overlaps[slot] += weight * share * (1 - share);
  }
  const double total = std::max(masses.head(count).sum(), 1e-300);
  masses_ = (masses.head(count) / total).cwiseMax(1e-12);
  if (kind == Kind::kSlots) return;
  FindEigenfunctions(overlaps / total);
  if (kind == Kind::kEigenfunctionsAndLine) AppendLineAndMissingSlot();
  transposed_ = basis_.transpose();
}

void MarginalBasis::FindEigenfunctions(const Vector& overlaps) {
  const Index count = slots();
  const auto knots = static_cast<Index>(axis_.value_slots());
  // Half of a step in rank is for the knot and half for the rows, so that both a long thin tail and
  // a value that most rows share have room.
  Vector ranks = Vector::Zero(count);
  for (Index a = 1; a < knots; ++a) {
    ranks[a] = ranks[a - 1] + 0.5 / static_cast<double>(knots) + (masses_[a - 1] + masses_[a]) / 4;
  }
  Matrix covariance = Matrix::Identity(count, count);
  for (Index a = 0; a < knots; ++a) {
    covariance.col(a).head(knots) = (-(ranks.head(knots).array() - ranks[a]).abs()).exp();
  }
  const Vector means = Product(covariance, masses_);
  covariance.colwise() -= means;
  covariance.rowwise() -= (means.array() - means.dot(masses_)).matrix().transpose();
  const Vector roots = masses_.cwiseSqrt();
  const Spectrum eigenfunctions =
      SymmetricSpectrum(roots.asDiagonal() * covariance * roots.asDiagonal());
  spectrum_ = (eigenfunctions.values.reverse() / std::max(eigenfunctions.values[count - 1], 1e-300))
                  .cwiseMax(0);
  basis_ = roots.cwiseInverse().asDiagonal() * eigenfunctions.vectors.rowwise().reverse();
  // The last is the constant. It stays as zeros, since the kernels like a multiple of eight.
  spectrum_[count - 1] = 0;
  basis_.col(count - 1).setZero();
  // Between knots, a eigenfunction's mean square is below that of its values at the knots.
  const Matrix steps = (basis_.bottomRows(count - 1) - basis_.topRows(count - 1)).cwiseAbs2();
  const Vector kept = 1 - steps.transpose().lazyProduct(overlaps.head(count - 1)).array();
  squares_ = kept.cwiseMax(0).asDiagonal() * basis_.cwiseAbs2().transpose();
}

void MarginalBasis::AppendLineAndMissingSlot() {
  const auto knots = static_cast<Index>(axis_.points.size());
  Vector line = Eigen::Map<const Vector>(axis_.points.data(), knots);
  line /= std::max(line.cwiseAbs().maxCoeff(), 1e-300);
  line.array() -= line.dot(masses_.head(knots)) / masses_.head(knots).sum();
  line /= std::max(std::sqrt(line.cwiseAbs2().dot(masses_.head(knots))), 1e-300);
  basis_.conservativeResizeLike(Matrix::Zero(slots(), slots() + 2));
  basis_.col(slots()).head(knots) = line;
  if (axis_.missing_slot) {
    basis_.col(slots() + 1) = Vector::Unit(slots(), knots).array() - masses_[knots];
  }
  squares_.conservativeResize(slots() + 2, slots());
  squares_.bottomRows(2) = basis_.rightCols(2).cwiseAbs2().transpose();
}

Matrix MarginalBasis::Apply(Direction direction, const ConstBlock& in) const {
  if (has_eigenfunctions()) {
    if (direction == Direction::kToTable) return Product(basis_, in);
    return Product(direction == Direction::kFromTable ? transposed_ : squares_, in);
  }
  Matrix out = in;
  for (Index j = 0; j < out.cols(); ++j) {
    auto column = out.col(j).array();
    if (direction == Direction::kToTable) {
      column -= in.col(j).dot(masses_);
    } else if (direction == Direction::kFromTable) {
      column -= in.col(j).sum() * masses_.array();
    } else {
      column = (column * (1 - 2 * masses_.array()) + in.col(j).sum() * masses_.array().square());
    }
  }
  return out;
}

}  // namespace linserve::gam
