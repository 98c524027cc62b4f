#pragma once

#include "core/loss/family.h"

namespace linserve::gam {

// The loss of some rows as a negative log likelihood. Scores are measured from the best constant,
// in a unit that makes them of size 1.
class RowLoss {
 public:
  // What a fit has learnt of the size of its noise.
  struct Noise {
    double share = 1;   // its variance, as a share of what the best constant leaves
    double corner = 0;  // the quantile loss is rounded off over so wide a range of residuals
  };

  // `responses` are as the loss takes them. Each row is as many observations as `counts` says.
  RowLoss(Family family, Responses responses, Vector counts, Index outputs);

  Index rows() const { return responses_.rows(); }
  Index outputs() const { return origin_.size(); }
  const Family& family() const { return family_; }
  // A model's score is origin + unit * a score here.
  const Vector& origin() const { return origin_; }
  double unit() const { return unit_; }
  // The mean loss that counts as one nat.
  double dispersion() const { return dispersion_; }
  double CountOf(Index row) const { return counts_.size() > 0 ? counts_[row] : 1; }

  // Returns the loss of the rows from `first` on, in nats. As a Loss does, it replaces their scores
  // with its gradient, and fills `curvature`.
  double Evaluate(Index first, Block scores, Block curvature) const;
  // A row's Hessian is diag(c) - cc' times this, for its curvatures c.
  double Coupling(Index row) const {
    return family_.softmax() ? dispersion_ / responses_.weights[row] / unit_ / unit_ : 0;
  }

  const Noise& noise() const { return noise_; }
  void SetNoise(Noise noise);
  // For the quantile loss: a corner that takes in enough of the residuals of these scores.
  double CornerFor(const Vector& scores) const;

 private:
  Family family_;
  LossPtr loss_;
  Responses responses_;
  Vector counts_;  // empty where all are 1
  Vector origin_;
  double unit_ = 1;
  double dispersion_ = 1;
  Noise noise_;
};

}  // namespace linserve::gam
