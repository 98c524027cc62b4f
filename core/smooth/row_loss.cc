#include "core/smooth/row_loss.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/weighted_quantile.h"

namespace linserve::gam {
namespace {

// The share of the rows on the rounded corner. The bias of the quantile grows with its square.
double ShareOnCorner(const Slopes& slopes) { return 0.8 * std::min(-slopes.low, slopes.high); }

}  // namespace

RowLoss::RowLoss(Family family, Responses responses, Vector counts, Index outputs)
    : family_(std::move(family)), responses_(std::move(responses)), counts_(std::move(counts)) {
  // The dispersion absorbs the weights' unit, so that only frequencies count as more rows.
  Vector& weights = responses_.weights;
  weights /= weights.sum();
  origin_ = family_.FitConstant(responses_, outputs).intercepts;
  const double observation = weights.dot(weights.cwiseQuotient(counts_));
  if ((counts_.array() == 1).all()) counts_ = {};
  if (!family_.smooth()) SetNoise({.corner = CornerFor(Vector::Zero(rows()))});
  double squares = 0;
  double curvatures = 0;
  constexpr Index kRun = 4096;
  for (Index first = 0; family_.regresses && !family_.softmax() && first < rows(); first += kRun) {
    Matrix gradient = Matrix::Zero(std::min(kRun, rows() - first), outputs);
    Matrix curvature(gradient.rows(), outputs);
    Evaluate(first, gradient, curvature);
    for (Index i = 0; i < gradient.rows(); ++i)
      squares += gradient.row(i).squaredNorm() / CountOf(first + i);
    curvatures += curvature.sum();
  }
  dispersion_ = squares > 0 && curvatures > 0 ? squares / curvatures : observation;
  if (squares > 0 && curvatures > 0 && !family_.linked())
    unit_ = std::sqrt(squares / observation) / curvatures * static_cast<double>(outputs);
}

double RowLoss::Evaluate(Index first, Block scores, Block curvature) const {
  // A rounded corner begins at a residual of zero, and this shift centres it there.
  const double shift = noise_.corner * (family_.slopes().high - 0.5);
  scores = (unit_ * scores).rowwise() + (origin_.array() - shift).matrix().transpose();
  responses_.AddOffsets(first, scores);
  const Loss& loss = loss_ ? *loss_ : family_.loss();
  const Index width = family_.softmax() ? outputs() : 1;
  double sum = 0;
  for (Index k = 0; k < responses_.targets.cols(); ++k) {
    sum +=
        loss.Evaluate(responses_.targets.col(k).data() + first, responses_.weights.data() + first,
                      scores.middleCols(k, width), curvature.middleCols(k, width));
  }
  scores *= unit_ / dispersion_;
  curvature *= unit_ * unit_ / dispersion_;
  return sum / dispersion_;
}

void RowLoss::SetNoise(Noise noise) {
  // Scores in floats cannot resolve noise below a thousandth of the target's spread.
  noise.share = std::max(noise.share, 1e-6);
  dispersion_ *= noise.share / std::exchange(noise_, noise).share;
  if (family_.smooth()) return;
  // The straight parts report half of the mean curvature, so that a region with no row on the
  // corner still takes finite steps.
  loss_ = BoundedSlopeLoss(family_.slopes(), noise.corner,
                           ShareOnCorner(family_.slopes()) / noise.corner / 2);
}

double RowLoss::CornerFor(const Vector& scores) const {
  const Vector sizes = ((responses_.targets.col(0) - unit_ * scores).array() - origin_[0]).abs();
  const double corner =
      2 * WeightedQuantile(sizes, responses_.weights, ShareOnCorner(family_.slopes()));
  // Many residuals may be zero, as for a target of few values.
  return std::max({corner, 0.02 * sizes.dot(responses_.weights), 1e-150});
}

}  // namespace linserve::gam
