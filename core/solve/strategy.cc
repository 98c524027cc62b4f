#include "core/solve/strategy.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/gram.h"
#include "core/solve/head_start.h"
#include "core/solve/hinge.h"
#include "core/solve/methods.h"
#include "core/solve/stochastic.h"

namespace linserve {
namespace {

// Costs are in dense multiplications, of which a core does some 2e10 a second.

bool Penalised(const Penalty& penalty) {
  return penalty.has_l1() || (penalty.l2.array() > 0).any();
}

bool UsesJointHessian(const Problem& problem, bool penalised) {
  const double classes = problem.softmax_classes;
  const double cost = classes * classes / 2 * (GramCost(problem.x) + 1e5) +
                      std::pow(classes * problem.x.width(), 3) / 6;
  return problem.softmax() && cost < (penalised ? 5e7 : 5e9);
}

// Where each Hessian costs many passes, L-BFGS gets further on a few than Newton on one a step.
bool UsesLbfgs(const Problem& problem, const Penalty& penalty) {
  return problem.loss_kind != LossKind::kHinge && Penalised(penalty) && !penalty.has_l1() &&
         UsesHessian(problem, true) && problem.outputs_per_fit() * GramCost(problem.x) > 2e8;
}

// A sample that costs about one pass, but has eight rows a feature. A sample would miss rare levels
// and words, so with those the Hessian is exact.
Index SampleSize(const DesignMatrix& x) {
  if (x.dense_width() < x.width()) return x.rows();
  return std::max(8 * x.width(), 2 * x.rows() / x.width());
}

size_t DefaultIterations(const Problem& problem) {
  if (problem.loss_kind == LossKind::kPerceptron || problem.solver.kind == SolverKind::kSgd) {
    // Epochs: many where they are cheap.
    const double epoch_cost =
        (problem.x.ProductCost() + 50.0 * problem.x.rows()) * problem.outputs();
    return static_cast<size_t>(std::clamp(1e9 / epoch_cost, 32.0, 4096.0));
  }
  if (problem.solver.kind == SolverKind::kGradientDescent) return 100'000;
  return problem.loss_kind == LossKind::kHinge ? 5000 : 1000;
}

}  // namespace

bool UsesHessian(const Problem& problem, bool penalised) {
  const double width = problem.x.width();
  const double outputs = problem.outputs_per_fit();
  if (outputs * width * width > 5e7) return false;  // 400 MB
  // Without a penalty only a factorization finds dependent columns and standard errors.
  if (!penalised && width <= 2048) return true;
  // Conjugate gradients take some hundreds of products.
  return std::pow(width, 3) / 6 <= std::max(1e7 / outputs, 300 * problem.x.ProductCost());
}

bool SolvesDirectly(const Problem& problem, bool penalised) {
  return problem.loss_kind == LossKind::kSquared && (problem.l1_share == 0 || !penalised) &&
         problem.solver.kind == SolverKind::kUnspecified && UsesHessian(problem, penalised);
}

std::unique_ptr<Method> NewtonFor(const Problem& problem, const Penalty& penalty,
                                  const std::vector<Index>& pinned) {
  const bool penalised = Penalised(penalty);
  const bool hessian = UsesHessian(problem, penalised);
  if (penalty.has_l1()) return ProximalNewton(hessian && !problem.softmax());
  if (!hessian) return Newton("Newton-CG", DiagonalPreconditioner);
  const bool joint = UsesJointHessian(problem, penalised);
  return Newton("Newton", [=](const Objective& objective, const Point& point) {
    std::optional<Preconditioner> whole;
    if (joint) whole = JointPreconditioner(objective, point, pinned);
    return whole ? *std::move(whole) : BlockPreconditioner(objective, point, pinned);
  });
}

Solution Minimize(const Problem& problem, const Objective& objective, Weights start,
                  const std::vector<Index>& pinned, Stopping stopping) {
  const SolverSpec& spec = problem.solver;
  const bool hinge = problem.loss_kind == LossKind::kHinge;
  stopping.max_iterations = spec.max_iterations.value_or(DefaultIterations(problem));
  const auto newton = [&] { return NewtonFor(problem, objective.penalty, pinned); };
  if (problem.loss_kind == LossKind::kPerceptron) return RunPerceptron(objective, spec, stopping);
  if (spec.kind == SolverKind::kSgd) {
    const std::unique_ptr<Method> judge = hinge ? nullptr : newton();
    return StochasticDescent(objective, std::move(start), spec, judge.get(), stopping);
  }
  const bool lbfgs = spec.kind == SolverKind::kUnspecified && UsesLbfgs(problem, objective.penalty);
  if (lbfgs && start.topRows(problem.x.features()).isZero(0)) start = HeadStart(objective, start);
  const auto method = [&] {
    if (spec.kind == SolverKind::kGradientDescent) {
      return GradientDescent(spec.learning_rate, newton());
    }
    if (!lbfgs) return newton();
    return Lbfgs([size = SampleSize(problem.x)](const Objective& of, const Point& point) {
      return SampledPreconditioner(of, point, size);
    });
  };
  return hinge ? MinimizeHinge(objective, std::move(start), method, stopping)
               : Descend(objective, std::move(start), *method(), stopping);
}

double SolverBytes(const Problem& problem, bool penalised) {
  const DesignMatrix& x = problem.x;
  const double width = x.width();
  const double outputs = problem.outputs();
  const bool hessian = UsesHessian(problem, penalised);
  // Scores and curvatures at two points, and a diagonal; the vectors of conjugate gradients or
  // L-BFGS.
  double numbers = 6.0 * x.rows() * outputs + (hessian ? 70 : 16) * width * outputs;
  if (hessian) numbers += (8 + 2 * problem.outputs_per_fit()) * width * width;
  if (problem.l1_share > 0 && (problem.softmax() || !hessian)) {
    numbers += 3 * x.rows() * (x.dense_width() + x.entries_per_row());
  }
  return sizeof(double) * numbers;
}

}  // namespace linserve
