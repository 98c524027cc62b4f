#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/linalg/design_matrix.h"
#include "core/smooth/marginal_basis.h"

namespace linserve::gam {

// Every pass serves four problems at once, at nearly the cost of one: lane 0 is the data's, and the
// others are simulations. Coordinates have a column for each lane.
using Lanes = float __attribute__((vector_size(16)));
inline constexpr Index kLanes = 4;
using LaneArray = std::vector<Lanes>;

// One part of an additive score: a linear map B from coordinates to the scores of some rows. The
// coordinates have independent normal priors, whose variances are a mixture of fixed shapes.
class SmoothTerm {
 public:
  virtual ~SmoothTerm() = default;

  Index size() const { return shapes_.rows(); }
  // size x shapes.
  const Matrix& shapes() const { return shapes_; }

  // B times some coordinates, in two steps: once for all rows, and then for each run of rows.
  virtual LaneArray Expand(const ConstBlock& coordinates) const = 0;
  virtual void AddScores(const LaneArray& expanded, size_t begin, size_t end,
                         Lanes* scores) const = 0;
  // B' times the rows' values. With `squared`, B's elements are squared, or nearly so.
  virtual Matrix Gather(const LaneArray& rows, bool squared) const = 0;
  // Whether the term is small enough to be solved directly, and then B' diag(lane 0) B.
  virtual bool has_gram() const { return false; }
  virtual Matrix Gram(const LaneArray& /*curvatures*/) const { return {}; }
  // The coefficients of the features that the term stands for, with a column for each of the
  // coordinates'.
  virtual Matrix FeatureCoefficients(const ConstBlock& coordinates) const = 0;

 protected:
  Matrix shapes_;
};

// A table over one margin or two, which outlive it.
std::unique_ptr<SmoothTerm> MakeTableTerm(const MarginalBasis& first, const MarginalBasis* second,
                                          size_t rows);

// The features of `x`, which has no intercept. Dense ones are centred on `centers`, which it fills.
std::unique_ptr<SmoothTerm> MakeLinearTerm(const DesignMatrix& x, const Vector& weights,
                                           bool solved_directly, Vector& centers);

// One coordinate, which is added to every score.
std::unique_ptr<SmoothTerm> MakeIntercept();

}  // namespace linserve::gam
