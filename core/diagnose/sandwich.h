#pragma once

#include "core/design/job.h"
#include "core/diagnose/covariance.h"

// The robust covariance A^-1 (sum of s s') A^-1, where A is the information and s the gradient of a
// row or of a cluster.
namespace linserve {

// Some rows of one fit, with their scores there.
struct FittedRows {
  const DesignMatrix& x;
  const Responses& responses;  // as in a Problem
  const ConstBlock scores;
  Index which;
};

// Each row's gradient in each output that has estimates, and its expected curvature.
struct RowSlopes {
  Matrix gradients;
  Vector curvature;
};
RowSlopes SlopesOf(const Family& family, const FittedRows& rows, Index outputs);

// What a sandwich takes from the rows. These sums add up over parts of them.
struct SandwichSums {
  // Of the unit's share q of an estimate's variance, where a unit is a row or a cluster.
  enum Column {
    kShare,          // q, if weights were precisions
    kWeightedShare,  // q, as the weights are
    kSquares,        // the last squared, over 1 - the unit's leverage
    kUnseen,         // the first, of the units that the fit passes through
    kColumns,
  };

  Matrix middle;
  // A row for each of the covariance's, over the units that may matter on their own. A last row has
  // the first two columns for a variance that all units share by their curvature.
  Matrix influence;
  // With clusters, the part of each such variance that their residuals are expected to show.
  Vector shown;

  // The M of Covariance::SetMiddle.
  Matrix Whitened(const Spec& spec, const Covariance& inverse, const Watch& watch) const;
  // Satterthwaite's degrees of freedom for each row of the covariance, from Bell and McCaffrey's
  // working model. They are 0 where the residuals cannot show the estimate's variance.
  Vector DegreesOfFreedom(const Covariance& inverse) const;
};

// A unit's residual is zero, to rounding, where its leverage is within this of 1.
inline constexpr double kLeastResidualShare = 1e-5;

// For independent rows.
SandwichSums SumSandwich(const Job& job, const FittedRows& rows, const Covariance& inverse);

// The sum over outputs of each row's factor times the whitened row, for `count` rows from `first`
// on. `whiteners` are the FactorOf each output.
Matrix WhitenedRows(const DesignMatrix& x, Index first, Index count, const ConstBlock& factors,
                    const std::vector<Coefficients>& whiteners);
std::vector<Coefficients> WhitenersOf(const Covariance& inverse);
// How many such rows take about a megabyte, or are worth a product and a visit to every column.
inline Index RowsToWhiten(const Covariance& inverse) {
  const Index rank = inverse.whole().cols();
  return std::max<Index>({(1 << 17) / (rank + 1), 256, (inverse.whole().rows() - rank) / 2});
}

// A'A, by the vector kernels.
Matrix CrossProduct(const ConstBlock& a);

}  // namespace linserve
