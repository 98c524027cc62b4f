#include "core/smooth/evidence.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/kernels.h"

namespace linserve::gam {
namespace {

// A coordinate with gradient g, curvature h and prior variance v gains
// (g^2 v / (1 + hv) - ln(1 + hv)) / 2.
double GainOf(const Eigen::ArrayXXd& squares, const Eigen::ArrayXXd& curvatures,
              const Eigen::ArrayXd& prior) {
  Eigen::ArrayXXd signal = curvatures.colwise() * prior;
  const double fit = ((squares.colwise() * prior) / (1 + signal)).sum();
  kernels::Log1p(signal.data(), signal.size());
  return (fit - signal.sum()) / 2;
}

}  // namespace

Evidence EvidenceFor(const SmoothTerm& term, const OutputRows& residuals, const WorkingRows& rows) {
  Eigen::ArrayXXd squares(term.size(), rows.outputs());
  Eigen::ArrayXXd curvatures(term.size(), rows.outputs());
  for (Index k = 0; k < rows.outputs(); ++k) {
    const Matrix sums = term.Gather(rows.curvatures()[k], true).cwiseMax(1e-300);
    // The other terms have taken up a share of the noise, and as much of any signal.
    curvatures.col(k) = sums.col(0) * rows.simulated_unexplained();
    squares.col(k) = term.Gather(residuals[k], false).col(0).array().square();
    // Where the rows are noisier than the model says, a gradient counts for less.
    squares.col(k) *= (curvatures.col(k) / sums.col(1).array()).min(1);
  }
  const Matrix& shapes = term.shapes();
  const Vector information = curvatures.rowwise().sum();
  Evidence best{.variances = Vector::Zero(shapes.cols())};
  for (Index s = 0; s < shapes.cols(); ++s) {
    // The search starts from half an effective parameter, and goes up for as long as it gains.
    const double least = 0.5 / std::max(shapes.col(s).dot(information), 1e-300);
    double gain = 0;
    double variance = least;
    for (int step = 0; step < 16; ++step) {
      const double next = least * std::pow(4, step);
      const double next_gain = GainOf(squares, curvatures, shapes.col(s) * next);
      if (!(next_gain > gain)) break;
      gain = next_gain;
      variance = next;
    }
    best.gain = std::max(best.gain, gain);
    best.variances[s] = variance / static_cast<double>(shapes.cols());
  }
  return best;
}

}  // namespace linserve::gam
