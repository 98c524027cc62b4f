#include "core/solve/strategy.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/gram.h"
#include "core/solve/lasso_path.h"
#include "core/solve/methods.h"
#include "core/solve/multipliers.h"
#include "core/solve/proximal_newton.h"
#include "core/solve/row_space.h"
#include "core/solve/separation.h"
#include "core/solve/stochastic.h"
#include "core/solve/subsample_start.h"

namespace linserve {
namespace {

// Costs are in dense multiplications, of which a core does some 2e10 a second.

bool Penalised(const Penalty& penalty) {
  return penalty.has_l1() || (penalty.l2.array() > 0).any();
}

// A sample that costs about one pass, but has eight rows a feature, or more for each level, which
// only its own rows tell of. A sample would miss rare words, so with those the Hessian is exact.
Index SampleSize(const DesignMatrix& x) {
  if (!x.sparse().empty()) return x.rows();
  if (x.categorical().empty()) return std::max(8 * x.width(), 2 * x.rows() / x.width());
  const Index size = std::max(64 * x.width(), x.rows() / 16);
  return 3 * size < x.rows() ? size : x.rows();
}

}  // namespace

size_t MostIterations(const Problem& problem) {
  if (problem.solver.max_iterations) return *problem.solver.max_iterations;
  if (problem.family.shape == LossShape::kPerceptron || problem.solver.kind == SolverKind::kSgd) {
    // Epochs: many where they are cheap.
    const double epoch_cost =
        (problem.x.ProductCost() + 50.0 * problem.x.rows()) * problem.outputs();
    // All of them together take about 1e9 multiplications.
    return static_cast<size_t>(std::clamp(1e9 / epoch_cost, 32.0, 4096.0));
  }
  if (problem.solver.kind == SolverKind::kGradientDescent) return 100'000;
  return problem.family.smooth() ? 1000 : 5000;
}

Index PassesBeforeGram(const Problem& problem) {
  // A pass waits on memory, and so does this many times fewer multiplications a second.
  constexpr double kSlowness = 16;
  if (problem.x.rows() == 0 || !problem.orderings.empty()) return 0;
  const double passes = GramCost(problem.x) / (kSlowness * problem.x.ProductCost());
  return passes < 50.0 * problem.fits() ? 0 : static_cast<Index>(passes);
}

bool UsesHessian(const Problem& problem, bool penalised) {
  const double width = problem.x.width();
  const double outputs = problem.outputs_per_fit();
  if (outputs * width * width > 5e7) return false;  // 400 MB
  // Without a penalty only a factorization finds dependent columns and standard errors.
  if (!penalised && width <= 2048) return true;
  // Conjugate gradients take some hundreds of products.
  return std::pow(width, 3) / 6 <= std::max(1e7 / outputs, 300 * problem.x.ProductCost());
}

bool UsesJointHessian(const Problem& problem, bool penalised) {
  const double classes = problem.softmax_classes;
  const double cost = classes * classes / 2 * (GramCost(problem.x) + 1e5) +
                      std::pow(classes * problem.x.width(), 3) / 6;
  // A step of 2.5 ms, or of a quarter of a second without a penalty, where the blocks alone
  // converge slowly.
  return problem.softmax() && cost < (penalised ? 5e7 : 5e9);
}

// Where each Hessian costs many passes, L-BFGS gets further on a few than Newton on one a step.
bool RidgeUsesLbfgs(const Problem& problem) {
  return problem.solver.kind == SolverKind::kUnspecified && problem.family.smooth() &&
         UsesHessian(problem, true) &&
         problem.outputs_per_fit() * GramCost(problem.x) > 2e8;  // 10 ms
}

namespace {

// The Newton method that suits the problem. Its distance to the optimum is the most reliable.
std::unique_ptr<Method> NewtonFor(const Problem& problem, const LocalObjective& objective,
                                  const std::vector<Index>& pinned) {
  const bool penalised = Penalised(objective.penalty);
  const bool hessian = UsesHessian(problem, penalised);
  if (objective.penalty.has_l1()) {
    return std::make_unique<ProximalNewton>(
        ProximalNewton::Options{.rows = &objective, .by_columns = !hessian || problem.softmax()});
  }
  if (!hessian) return Newton("Newton-CG", DiagonalPreconditioner);
  return FactoringNewton(UsesJointHessian(problem, penalised), pinned);
}

// With the solver that the spec asks for, or else the fastest.
Solution MinimizeRows(const Problem& problem, const LocalObjective& objective,
                      const RowAccess::Request& request) {
  const SolverSpec& spec = problem.solver;
  const Family& family = problem.family;
  Stopping stopping = request.stopping;
  stopping.max_iterations = MostIterations(problem);
  const auto newton = [&] { return NewtonFor(problem, objective, request.pinned); };
  if (family.shape == LossShape::kPerceptron) return RunPerceptron(objective, spec, stopping);
  Coefficients start = request.start;
  if (spec.kind == SolverKind::kSgd) {
    const std::unique_ptr<Method> judge = family.smooth() ? newton() : nullptr;
    return StochasticDescent(objective, std::move(start), spec, request.curvature, judge.get(),
                             stopping);
  }
  const bool lbfgs =
      Penalised(objective.penalty) && !objective.penalty.has_l1() && RidgeUsesLbfgs(problem);
  if (lbfgs && start.topRows(problem.x.features()).isZero(0)) {
    start = SubsampleStart(objective, start, request.curvature);
  }
  const auto method = [&] {
    if (spec.kind == SolverKind::kGradientDescent) {
      return GradientDescent(spec.learning_rate, newton());
    }
    if (!lbfgs) return newton();
    return Lbfgs([&](const Objective&, const Point& point) {
      return SampledPreconditioner(objective, point, SampleSize(problem.x));
    });
  };
  if (family.smooth()) return Descend(objective, std::move(start), *method(), stopping);
  const bool wide = spec.kind == SolverKind::kUnspecified && !UsesHessian(problem, true);
  return MinimizePiecewiseLinear(objective, family.slopes(), 1 / request.curvature,
                                 std::move(start), wide, method, stopping);
}

class LocalRows final : public RowAccess {
 public:
  explicit LocalRows(const Problem& problem) : problem_(problem) {}

  bool UsesHessian(bool penalised) const override {
    return linserve::UsesHessian(problem_, penalised);
  }

  std::unique_ptr<SquareSums> Squares(bool with_targets) override {
    return SquaresOfRows(problem_.x, problem_.responses.weights,
                         with_targets ? problem_.responses.targets : no_targets_);
  }

  Factorization FactorInformation(Index fit, const Coefficients& coefficients) override {
    Point point = LossAt(fit, coefficients);
    problem_.family.ExpectCurvature(problem_.responses, point.scores, point.curvature);
    const Vector curvature = point.curvature;
    return LeastSquares(problem_.x, SquaresOfRows(problem_.x, curvature, no_targets_))
        .Solve(Vector::Zero(problem_.x.width()));
  }

  Matrix JointHessian(const Coefficients& coefficients) override {
    return ObjectiveOf(0, problem_.PenaltyAt(0)).JointHessian(LossAt(0, coefficients));
  }

  Point LossAt(Index fit, const Coefficients& coefficients) override {
    return ObjectiveOf(fit, problem_.PenaltyAt(0)).At(coefficients);
  }

  Solution Minimize(const Request& request, std::vector<Index>* unbounded) override {
    const LocalObjective objective = ObjectiveOf(request.fit, request.penalty);
    Solution solution = MinimizeRows(problem_, objective, request);
    if (unbounded != nullptr) {
      *unbounded =
          UnboundedColumns(objective, solution, *NewtonFor(problem_, objective, request.pinned));
    }
    return solution;
  }

 private:
  LocalObjective ObjectiveOf(Index fit, const Penalty& penalty) const {
    return {problem_.x, problem_.family.loss(), problem_.responses, penalty, fit};
  }

  const Problem& problem_;
  const Matrix no_targets_;
};

}  // namespace

std::unique_ptr<RowAccess> LocalRowAccess(const Problem& problem) {
  return std::make_unique<LocalRows>(problem);
}

}  // namespace linserve
