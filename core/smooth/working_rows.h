#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "core/loss/family.h"
#include "core/smooth/smooth_term.h"

namespace linserve::gam {

// An array of rows for each output.
using OutputRows = std::vector<LaneArray>;

// The rows' margin of an additive fit: the loss as a negative log likelihood, its quadratic model
// at the present scores, and noise like the data's for the simulations. Scores are measured from
// the best constant, in a unit that makes them of size 1.
class WorkingRows {
 public:
  // `responses` are as the loss takes them, for one fit.
  WorkingRows(const Family& family, Responses responses, Index outputs, const Watch& watch);

  size_t count() const { return responses_.rows(); }
  Index outputs() const { return origin_.size(); }
  bool quadratic() const { return family_.quadratic(); }
  // A model's score is origin + unit * a score here.
  const Vector& origin() const { return origin_; }
  double unit() const { return unit_; }
  // The mean loss that counts as one nat.
  double dispersion() const { return dispersion_; }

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
  // Sets the variance of the noise, where the family leaves it open, so that those two agree.
  void UpdateDispersion();
  // That variance, as a share of what the best constant leaves.
  double noise_share() const { return noise_share_; }
  void SetNoiseShare(double share);

 private:
  // Gives the rows from `first` on to the loss, which leaves their gradient in `gradient`.
  double Evaluate(const OutputRows& scores, size_t first, Matrix& gradient,
                  Matrix& curvature) const;
  void LinearizeRow(size_t row, const double* gradient, const double* curvature, Index stride,
                    OutputRows& scores);

  const Family& family_;
  const Watch& watch_;
  Responses responses_;
  Vector origin_;
  double unit_ = 1;
  double dispersion_ = 1;
  double noise_share_ = 1;
  double unexplained_ = 1;
  double simulated_unexplained_ = 1;
  // Lane 2 holds c, and lane 3 the probability p, where a row's Hessian is diag(c) - c p'.
  OutputRows curvatures_;
  std::vector<uint8_t> signs_;  // rows x outputs: a bit of noise for each lane
};

}  // namespace linserve::gam
