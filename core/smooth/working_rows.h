#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "core/smooth/row_loss.h"
#include "core/smooth/smooth_term.h"

namespace linserve::gam {

// An array of rows for each output.
using OutputRows = std::vector<LaneArray>;

// What an additive fit needs of the rows: the quadratic model of their loss at the present scores,
// and noise like the data's for the simulations.
class WorkingRows {
 public:
  WorkingRows(RowLoss loss, const Watch& watch);

  const RowLoss& loss() const { return loss_; }
  size_t count() const { return loss_.rows(); }
  Index outputs() const { return loss_.outputs(); }
  bool quadratic() const { return loss_.family().quadratic(); }

  // The loss at lane 0, in nats.
  double Loss(const OutputRows& scores) const;
  // Moves the quadratic model to the scores in lane 0, and replaces all scores with the negative
  // gradient of their lane's loss. A simulation's scores are errors: its fit less its truth.
  void Linearize(OutputRows& scores);
  // Multiplies each row by the Hessian of that model.
  void MultiplyByHessian(OutputRows& scores) const;
  // Gradients of noise alone in every lane, whose covariance is that Hessian.
  OutputRows DrawNoise(std::mt19937_64& random) const;
  // Lane 0 holds that Hessian's diagonal, and lane 1 the square of the gradient.
  const OutputRows& curvatures() const { return curvatures_; }

  // The sums of squared gradients in the last Linearize: the data's, and the simulations' mean.
  // Both are shares of what an unfitted model would leave of its noise.
  double unexplained() const { return unexplained_; }
  double simulated_unexplained() const { return simulated_unexplained_; }
  // Linearizes at `scores`, and sets the variance of the noise, where the family leaves it open, so
  // that those two agree.
  void UpdateNoise(OutputRows scores);
  void SetNoise(RowLoss::Noise noise) { loss_.SetNoise(noise); }

 private:
  // Gives the rows from `first` on to the loss, which leaves their gradient in `gradient`.
  double Evaluate(const OutputRows& scores, size_t first, Matrix& gradient,
                  Matrix& curvature) const;
  // Returns the sums of the Hessian's diagonal, and of the data's and simulations' squared
  // gradients.
  Eigen::Array3d LinearizeRun(size_t first, const Matrix& gradient, const Matrix& curvature,
                              OutputRows& scores);

  RowLoss loss_;
  const Watch& watch_;
  double unexplained_ = 1;
  double simulated_unexplained_ = 1;
  // Lane 2 holds c, and lane 3 the probability p, where a row's Hessian is diag(c) - c p'.
  OutputRows curvatures_;
  std::vector<uint8_t> signs_;  // outputs x rows: a bit of noise for each lane
};

}  // namespace linserve::gam
