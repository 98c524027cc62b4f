#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/linalg/watch.h"
#include "core/smooth/smooth_term.h"
#include "core/smooth/working_rows.h"

// Fits a generalised additive model (GAM), and by empirical Bayes the variances of its terms'
// priors, without forming their joint Hessian.
//
// With V the diagonal prior covariance, the coordinates x minimise loss(Bx) + x'V^-1 x / 2, by
// Newton steps that conjugate gradients solve. The marginal likelihood is greatest in the variance
// of a shape s where
//
//     sum_j s_j (x_j / V_j)^2 = its expectation under the prior and the noise,
//
// and MacKay's iteration multiplies the variance by the ratio of the two sides. The expectation is
// a trace of the inverse Hessian. Here it comes from three simulations instead: each draws true
// coordinates from the prior and noise for the rows, and is fitted in a lane beside the data. The
// data are themselves only one such draw, so three add a third to the estimate's variance. The cost
// is linear in the rows and the terms, where a factorisation is cubic in the coordinates.

namespace linserve::gam {

// A term and what the fit knows of it. Column kLanes * k + l of a matrix is lane l of output k.
struct FittedTerm {
  std::unique_ptr<SmoothTerm> term;
  Vector variances;  // one a shape
  // Rows that give numbers which must not be negative, from the coordinates. For one output.
  Matrix constraints;
  double effective_df = 0;  // the effective degrees of freedom

  Matrix coordinates;
  Matrix signs;                  // a simulation's truth is these times the prior's deviations
  Vector prior;                  // V
  Matrix information;            // size x outputs: the diagonal of the loss's Hessian
  std::vector<Matrix> inverses;  // of each output's own block, where the term has a Gram matrix
  Matrix springs;                // T, where |Tx|^2 / 2 holds the active constraints at zero
  // Where there are inverses, one an output: the covariance that the other terms' uncertainty adds.
  std::vector<Matrix> couplings;
  Matrix residual;
  Matrix direction;
  Matrix product;

  // About twice the nats by which the term lowers the loss.
  double Strength() const { return Solution().cwiseAbs2().cwiseProduct(information).sum(); }
  // The data's lane: size x outputs.
  Matrix Solution() const { return coordinates(Eigen::all, Eigen::seq(0, Eigen::last, kLanes)); }
};

class AdditiveFit {
 public:
  // The first term is the intercept.
  AdditiveFit(WorkingRows rows, Watch& watch);

  const WorkingRows& rows() const { return rows_; }
  const std::vector<FittedTerm>& terms() const { return terms_; }
  void SetNoise(RowLoss::Noise noise) { rows_.SetNoise(noise); }
  // Takes the term's first four members. `seed` fixes its simulations.
  void Add(FittedTerm term, uint64_t seed);
  void Remove(size_t term);

  // Fits the coordinates, and `rounds` times updates the variances and fits them again.
  void Learn(int rounds);
  // Fits the coordinates closely, under their constraints.
  void Finish();
  // After Finish: estimates the couplings from `batches` times kLanes draws of the posterior.
  void SampleCouplings(int batches);
  // The negative gradient of the loss in each lane, at the present coordinates.
  OutputRows Residuals();

  size_t iterations() const { return iterations_; }
  // After Finish: the mean loss plus the penalty, and about what share of that is above its least.
  double objective() const { return objective_ * rows_.loss().dispersion(); }
  double relative_gap() const { return objective_ > 0 ? gap_ / objective_ : 0; }
  bool converged() const { return converged_; }

 private:
  struct System;
  struct Effort {
    double tolerance;  // of the Newton decrement, as a share of the effective parameters
    int max_iterations;
    bool simulations;  // whether their lanes must converge too
  };

  template <typename CoordinatesOf>
  OutputRows Scores(const CoordinatesOf& coordinates_of) const;
  const OutputRows& PresentScores();
  double Objective();
  double EffectiveDf() const;
  // Returns how much the step should lower the objective.
  double NewtonStep(Effort effort);
  double SolveNewtonSystem(Effort effort);
  void Converge(Effort effort, double share);
  bool UpdateActiveConstraints();

  WorkingRows rows_;
  Watch& watch_;
  std::vector<FittedTerm> terms_;
  OutputRows scores_;  // of the present coordinates, or empty
  size_t iterations_ = 0;
  double objective_ = 0;
  double gap_ = 0;
  bool converged_ = false;
};

}  // namespace linserve::gam
