#include "core/smooth/additive_fit.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>
#include <utility>

#include "core/linalg/cholesky.h"
#include "core/linalg/parallel.h"
#include "core/solve/conjugate_gradients.h"
#include "core/solve/descent.h"

namespace linserve::gam {
namespace {

using LaneSums = Eigen::Array4d;

LaneSums LaneDots(const Matrix& a, const Matrix& b) {
  LaneSums sums = LaneSums::Zero();
  for (Index c = 0; c < a.cols(); ++c) sums[c % kLanes] += a.col(c).dot(b.col(c));
  return sums;
}

// The sum of what `part` gives for each term, whatever the number of threads.
template <typename Part>
LaneSums SumOverTerms(std::vector<FittedTerm>& terms, const Watch& watch, const Part& part) {
  std::vector<LaneSums> sums(terms.size(), LaneSums::Zero());
  ParallelFor(terms.size(), watch, [&](size_t t) { sums[t] = part(terms[t]); });
  LaneSums total = LaneSums::Zero();
  for (const LaneSums& sum : sums) total += sum;
  return total;
}

Vector PriorOf(const FittedTerm& fitted) {
  return Product(fitted.term->shapes(), fitted.variances).cwiseMax(1e-30);
}

Matrix GatherOutputs(const SmoothTerm& term, const OutputRows& rows) {
  Matrix sums(term.size(), kLanes * rows.size());
  for (size_t k = 0; k < rows.size(); ++k) {
    sums.middleCols(kLanes * static_cast<Index>(k), kLanes) = term.Gather(rows[k], false);
  }
  return sums;
}

// The Hessian of the prior and the springs, times `x`.
Matrix PenaltyProduct(const FittedTerm& fitted, const Matrix& x) {
  Matrix product = fitted.prior.cwiseInverse().asDiagonal() * x;
  if (fitted.springs.size() > 0)
    product += Product(fitted.springs.transpose(), Product(fitted.springs, x));
  return product;
}

void SetPreconditioner(const OutputRows& curvatures, const Watch& watch, FittedTerm& fitted) {
  fitted.information.resize(fitted.term->size(), static_cast<Index>(curvatures.size()));
  fitted.inverses.clear();
  for (Index k = 0; k < fitted.information.cols() && !watch.Cancelled(); ++k) {
    if (!fitted.term->has_gram()) {
      fitted.information.col(k) = fitted.term->Gather(curvatures[k], true).col(0).cwiseMax(0);
      continue;
    }
    Matrix gram = fitted.term->Gram(curvatures[k]);
    fitted.information.col(k) = gram.diagonal().cwiseMax(0);
    gram.diagonal() += fitted.prior.cwiseInverse();
    if (fitted.springs.size() > 0) gram += Product(fitted.springs.transpose(), fitted.springs);
    const Matrix factor = Cholesky(std::move(gram), {}, watch).InverseFactor();
    fitted.inverses.push_back(Product(factor, factor.transpose()));
  }
}

// Puts the preconditioned residual in `product`, and returns its products with the residual.
LaneSums PreconditionTerm(FittedTerm& fitted) {
  fitted.product.resizeLike(fitted.residual);
  for (Index k = 0; k < fitted.information.cols(); ++k) {
    const auto residual = fitted.residual.middleCols(kLanes * k, kLanes);
    auto out = fitted.product.middleCols(kLanes * k, kLanes);
    if (fitted.inverses.empty()) {
      const Vector scales =
          fitted.prior.array() / (1 + fitted.prior.array() * fitted.information.col(k).array());
      out = scales.asDiagonal() * residual;
    } else {
      out = Product(fitted.inverses[k], residual);
    }
  }
  return LaneDots(fitted.product, fitted.residual);
}

// One step of MacKay's iteration. The coordinates move as they would if the Hessian were diagonal,
// which leaves the next Newton step little to do.
void UpdateVariances(FittedTerm& fitted) {
  constexpr double kMaxFactor = 10;
  // A shape with fewer effective parameters than this is as good as gone, but may still come back.
  constexpr double kMinDf = 1e-3;
  const Vector before = fitted.prior;
  Vector observed = Vector::Zero(before.size());
  Vector expected = observed;
  for (Index c = 0; c < fitted.coordinates.cols(); ++c) {
    (c % kLanes == 0 ? observed : expected) +=
        fitted.coordinates.col(c).cwiseQuotient(before).cwiseAbs2();
  }
  expected /= kLanes - 1;
  fitted.effective_df = expected.dot(before);
  const Vector information = fitted.information.rowwise().sum();
  for (Index s = 0; s < fitted.variances.size(); ++s) {
    const auto shape = fitted.term->shapes().col(s);
    if (!(shape.dot(expected) > 0 && shape.dot(information) > 0)) continue;
    const double ratio = shape.dot(observed) / shape.dot(expected);
    fitted.variances[s] =
        std::max(fitted.variances[s] * std::clamp(ratio, 1 / kMaxFactor, kMaxFactor),
                 kMinDf / shape.dot(information));
  }
  fitted.prior = PriorOf(fitted);
  const Eigen::ArrayXd truth_change = fitted.prior.array().sqrt() - before.array().sqrt();
  for (Index c = 0; c < fitted.coordinates.cols(); ++c) {
    const auto h = fitted.information.col(c / kLanes).array();
    auto x = fitted.coordinates.col(c).array();
    x = (x * (before.array().inverse() + h) + h * truth_change * fitted.signs.col(c).array()) /
        (fitted.prior.array().inverse() + h);
  }
}

}  // namespace

AdditiveFit::AdditiveFit(WorkingRows rows, Watch& watch) : rows_(std::move(rows)), watch_(watch) {
  Add({.term = MakeIntercept(), .variances = Vector::Constant(1, 1e3)}, 0);
  terms_[0].signs.setZero();
}

void AdditiveFit::Add(FittedTerm term, uint64_t seed) {
  FittedTerm& fitted = terms_.emplace_back(std::move(term));
  fitted.prior = PriorOf(fitted);
  fitted.coordinates = fitted.signs = Matrix::Zero(fitted.term->size(), kLanes * rows_.outputs());
  std::mt19937_64 random(seed);
  for (Index c = 0; c < fitted.signs.cols(); ++c) {
    if (c % kLanes == 0) continue;
    for (double& sign : fitted.signs.col(c)) sign = random() % 2 == 0 ? 1 : -1;
  }
  scores_.clear();
}

void AdditiveFit::Remove(size_t term) {
  terms_.erase(terms_.begin() + static_cast<std::ptrdiff_t>(term));
  scores_.clear();
}

template <typename CoordinatesOf>
OutputRows AdditiveFit::Scores(const CoordinatesOf& coordinates_of) const {
  constexpr size_t kRun = 2048;  // rows whose scores stay in the nearest cache
  watch_.CountPass();
  const size_t outputs = rows_.outputs();
  std::vector<LaneArray> expanded(terms_.size() * outputs);
  ParallelFor(terms_.size(), watch_, [&](size_t t) {
    const Matrix& coordinates = coordinates_of(terms_[t]);
    for (size_t k = 0; k < outputs; ++k) {
      expanded[t * outputs + k] =
          terms_[t].term->Expand(coordinates.middleCols(kLanes * static_cast<Index>(k), kLanes));
    }
  });
  OutputRows scores(outputs);
  for (LaneArray& output : scores) output.resize(rows_.count());
  ParallelFor((rows_.count() + kRun - 1) / kRun * outputs, watch_, [&](size_t part) {
    const size_t k = part % outputs;
    const size_t begin = part / outputs * kRun;
    for (size_t t = 0; t < terms_.size(); ++t) {
      terms_[t].term->AddScores(expanded[t * outputs + k], begin,
                                std::min(rows_.count(), begin + kRun), scores[k].data());
    }
  });
  return scores;
}

const OutputRows& AdditiveFit::PresentScores() {
  if (!scores_.empty()) return scores_;
  return scores_ = Scores([](const FittedTerm& fitted) -> Matrix {
           return fitted.coordinates - fitted.prior.cwiseSqrt().asDiagonal() * fitted.signs;
         });
}

OutputRows AdditiveFit::Residuals() {
  OutputRows residuals = PresentScores();
  rows_.Linearize(residuals);
  return residuals;
}

double AdditiveFit::Objective() {
  double value = rows_.Loss(PresentScores());
  for (const FittedTerm& fitted : terms_) {
    if (watch_.Cancelled()) break;
    const Matrix x = fitted.Solution();
    value += x.cwiseProduct(PenaltyProduct(fitted, x)).sum() / 2;
  }
  return value;
}

double AdditiveFit::EffectiveDf() const {
  double effective_df = 10;  // what a fit may be taken to have before it knows
  for (const FittedTerm& fitted : terms_) effective_df += fitted.effective_df;
  return effective_df;
}

// The vectors of conjugate gradients lie in the terms, and each lane is a system of its own.
struct AdditiveFit::System {
  AdditiveFit& fit;

  PerSystem Precondition() const { return SumOverTerms(fit.terms_, fit.watch_, PreconditionTerm); }

  PerSystem Multiply(const PerSystem& keep) const {
    ParallelFor(fit.terms_.size(), fit.watch_, [&](size_t t) {
      FittedTerm& fitted = fit.terms_[t];
      if (fitted.direction.size() == 0) fitted.direction = fitted.product;
      for (Index c = 0; c < fitted.direction.cols(); ++c)
        fitted.direction.col(c) =
            fitted.product.col(c) + keep[c % kLanes] * fitted.direction.col(c);
    });
    OutputRows rows =
        fit.Scores([](const FittedTerm& fitted) -> const Matrix& { return fitted.direction; });
    fit.rows_.MultiplyByHessian(rows);
    return SumOverTerms(fit.terms_, fit.watch_, [&](FittedTerm& fitted) {
      fitted.product = GatherOutputs(*fitted.term, rows);
      fitted.product += PenaltyProduct(fitted, fitted.direction);
      return LaneDots(fitted.direction, fitted.product);
    });
  }

  PerSystem Advance(const PerSystem& length) const {
    return SumOverTerms(fit.terms_, fit.watch_, [&](FittedTerm& fitted) {
      for (Index c = 0; c < fitted.direction.cols(); ++c) {
        fitted.coordinates.col(c) += length[c % kLanes] * fitted.direction.col(c);
        fitted.residual.col(c) -= length[c % kLanes] * fitted.product.col(c);
      }
      return PreconditionTerm(fitted);
    });
  }
};

double AdditiveFit::SolveNewtonSystem(Effort effort) {
  // Far from the optimum, the next Newton step undoes any digits beyond a thousandth.
  const double share = !rows_.quadratic() && !effort.simulations ? 1e-3 : 0;
  System system{*this};
  const CgProgress progress = ConjugateGradients(system, [&](const CgProgress& now) {
    const double left = effort.simulations ? std::max(now.size[0], now.size.mean()) : now.size[0];
    const double enough = std::max(effort.tolerance * EffectiveDf(), share * now.first_size[0]);
    return (now.iterations > 0 && !(left > enough)) || now.iterations == effort.max_iterations ||
           watch_.Cancelled();
  });
  iterations_ += progress.iterations;
  gap_ = progress.size[0] / 2;
  return progress.decrease[0];
}

double AdditiveFit::NewtonStep(Effort effort) {
  if (watch_.Cancelled()) return 0;
  const double before = rows_.quadratic() ? 0 : Objective();
  std::vector<Matrix> start(terms_.size());
  {
    const OutputRows residuals = Residuals();
    ParallelFor(terms_.size(), watch_, [&](size_t t) {
      FittedTerm& fitted = terms_[t];
      start[t] = fitted.Solution();
      fitted.residual =
          GatherOutputs(*fitted.term, residuals) - PenaltyProduct(fitted, fitted.coordinates);
      SetPreconditioner(rows_.curvatures(), watch_, fitted);
    });
  }
  scores_.clear();
  const double decrease = SolveNewtonSystem(effort);
  if (rows_.quadratic()) return decrease;
  double reached = 1;
  const auto change_at = [&](double length) {
    for (size_t t = 0; length != reached && t < terms_.size(); ++t) {
      const Matrix nearer = start[t] + length / reached * (terms_[t].Solution() - start[t]);
      terms_[t].coordinates(Eigen::all, Eigen::seq(0, Eigen::last, kLanes)) = nearer;
      scores_.clear();
    }
    reached = length;
    return Objective() - before;
  };
  // The noise is that of rounding the scores to floats.
  SearchLine(-2 * decrease, 1e-6 * std::abs(before), change_at, watch_);
  return decrease;
}

// Takes Newton steps until one gains less than `share` of the effective parameters, in nats.
void AdditiveFit::Converge(Effort effort, double share) {
  constexpr int kMaxSteps = 12;
  converged_ = false;
  for (int step = 0; step < kMaxSteps && !converged_ && !watch_.Cancelled(); ++step) {
    const double decrease = NewtonStep(effort);
    const bool solved = rows_.quadratic() && 2 * gap_ <= effort.tolerance * EffectiveDf();
    converged_ = solved || decrease <= share * EffectiveDf();
  }
}

void AdditiveFit::Learn(int rounds) {
  // A fit's own statistical error is about one nat a parameter, and this adds a few thousandths.
  const Effort effort{.tolerance = 3e-3, .max_iterations = 20, .simulations = true};
  // The simulations know nothing of constraints, so the variances are learned without them.
  for (FittedTerm& fitted : terms_) fitted.springs.resize(0, 0);
  for (int round = 0; round < rounds && !watch_.Cancelled(); ++round) {
    if (rows_.quadratic()) {
      NewtonStep(effort);
    } else {
      Converge(effort, 2);
    }
    if (watch_.Cancelled()) return;
    rows_.UpdateNoise(PresentScores());
    ParallelFor(terms_.size() - 1, watch_, [&](size_t t) { UpdateVariances(terms_[t + 1]); });
    scores_.clear();
  }
  NewtonStep(effort);
}

// The primal-dual active set method, with a stiff spring for each tie. A tied constraint stays a
// little below zero for as long as the data pull it that way.
bool AdditiveFit::UpdateActiveConstraints() {
  constexpr double kStiffness = 1e3;  // over the curvature of all the rows together
  bool changed = false;
  for (FittedTerm& fitted : terms_) {
    if (fitted.constraints.size() == 0) continue;
    const Vector values = Product(fitted.constraints, fitted.Solution());
    const double stiffness = std::sqrt(kStiffness * terms_[0].information(0, 0));
    const Vector active = (values.array() < 0).cast<double>();
    if (fitted.springs.size() == 0) fitted.springs = 0 * fitted.constraints;
    const Vector tied = (fitted.springs.rowwise().squaredNorm().array() > 0).cast<double>();
    changed |= active != tied;
    fitted.springs = (stiffness * active).asDiagonal() * fitted.constraints;
  }
  return changed;
}

void AdditiveFit::Finish() {
  constexpr int kMaxActiveSets = 30;
  const Effort effort{.tolerance = 3e-4, .max_iterations = 50, .simulations = false};
  Converge(effort, 0.02);
  for (int set = 0; set < kMaxActiveSets && !watch_.Cancelled() && UpdateActiveConstraints(); ++set)
    Converge(effort, 0.02);
  objective_ = Objective();
}

// With b a draw of the prior's and the noise's gradient, x = H^-1 b is a draw of the posterior's
// error. A term's part of it, less what its own block alone makes of b, is its mean given the other
// terms. The variance of that mean is what holding them fixed leaves out.
void AdditiveFit::SampleCouplings(int batches) {
  std::mt19937_64 random(0);
  const auto sign = [&] { return random() % 2 == 0 ? 1.0 : -1.0; };
  const std::pair record(iterations_, gap_);
  std::vector<Matrix> fitted(terms_.size());
  std::vector<Matrix> draws(terms_.size());
  for (size_t t = 0; t < terms_.size(); ++t) {
    FittedTerm& term = terms_[t];
    fitted[t] = term.coordinates;
    term.couplings = term.inverses;
    for (Matrix& coupling : term.couplings) coupling.setZero();
  }
  for (int batch = 0; batch < batches && !watch_.Cancelled(); ++batch) {
    {
      const OutputRows noise = rows_.DrawNoise(random);
      ParallelFor(terms_.size(), watch_,
                  [&](size_t t) { draws[t] = GatherOutputs(*terms_[t].term, noise); });
    }
    if (watch_.Cancelled()) break;
    for (size_t t = 0; t < terms_.size(); ++t) {
      FittedTerm& term = terms_[t];
      draws[t] += term.prior.cwiseSqrt().cwiseInverse().asDiagonal() *
                  Matrix::NullaryExpr(draws[t].rows(), draws[t].cols(), sign).eval();
      term.residual = draws[t];
      term.coordinates.setZero();
    }
    SolveNewtonSystem({.tolerance = 3e-3, .max_iterations = 20, .simulations = true});
    for (size_t t = 0; t < terms_.size(); ++t) {
      FittedTerm& term = terms_[t];
      for (Index k = 0; k < std::ssize(term.couplings); ++k) {
        const Matrix means = term.coordinates.middleCols(kLanes * k, kLanes) -
                             Product(term.inverses[k], draws[t].middleCols(kLanes * k, kLanes));
        term.couplings[k] +=
            means.lazyProduct(means.transpose()) / static_cast<double>(kLanes * batches);
      }
    }
  }
  for (size_t t = 0; t < terms_.size(); ++t) terms_[t].coordinates = std::move(fitted[t]);
  std::tie(iterations_, gap_) = record;
}

}  // namespace linserve::gam
