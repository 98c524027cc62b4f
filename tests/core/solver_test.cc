#include <cmath>
#include <string>

#include <gtest/gtest.h>

#include "core/linalg/cholesky.h"
#include "core/solve/fitter.h"
#include "core/solve/leave_one_out.h"
#include "core/solve/methods.h"
#include "core/solve/strategy.h"
#include "tests/core/random_problem.h"

namespace linserve {
namespace {

// How far the optimality conditions are from holding. It needs no second solver.
double Violation(const Problem& problem, double lambda, const Coefficients& coefficients) {
  const Penalty penalty = problem.PenaltyAt(lambda);
  const Coefficients gradient =
      LocalObjective{problem.x, problem.family.loss(), problem.responses, penalty}
          .At(coefficients)
          .gradient;
  double worst = 0;
  for (Index j = 0; j < coefficients.rows(); ++j) {
    for (Index k = 0; k < coefficients.cols(); ++k) {
      const double w = coefficients(j, k);
      worst = std::max(worst, w == 0 ? std::abs(gradient(j, k)) - penalty.l1[j]
                                     : std::abs(gradient(j, k) + std::copysign(penalty.l1[j], w)));
    }
  }
  return worst;
}

struct SolverCase {
  const char* name;
  LossKind loss;
  Index classes;
};

class SmoothSolverTest : public testing::TestWithParam<SolverCase> {
 protected:
  Problem Pose(const std::vector<FeatureBlock>& blocks, Index rows, double l1_ratio = 0) {
    Problem problem =
        RandomProblem(random_, blocks, rows, GetParam().loss, GetParam().classes, watch_);
    problem.l1_share = l1_ratio;
    problem.l2_share = 1 - l1_ratio;
    return problem;
  }

  Problem PoseSmall(double l1_ratio = 0) {
    return Pose(RandomFeatures(random_, 400, 4).blocks, 400, l1_ratio);
  }

  RandomNumbers random_{5};
  Watch watch_;
};

INSTANTIATE_TEST_SUITE_P(SmoothLosses, SmoothSolverTest,
                         testing::Values(SolverCase{"Squared", LossKind::kSquared, 0},
                                         SolverCase{"Logistic", LossKind::kLogistic, 0},
                                         SolverCase{"Softmax", LossKind::kLogistic, 4},
                                         SolverCase{"SquaredHinge", LossKind::kSquaredHinge, 0},
                                         SolverCase{"Poisson", LossKind::kPoisson, 0},
                                         SolverCase{"Gamma", LossKind::kGamma, 0},
                                         SolverCase{"Tweedie", LossKind::kTweedie, 0},
                                         SolverCase{"Binomial", LossKind::kBinomial, 0},
                                         SolverCase{"NegativeBinomial", LossKind::kNegativeBinomial,
                                                    0},
                                         SolverCase{"Huber", LossKind::kHuber, 0},
                                         SolverCase{"Exponential", LossKind::kExponential, 0}),
                         [](const auto& info) { return info.param.name; });

TEST_P(SmoothSolverTest, MeetsTheOptimalityConditionsUnderEveryPenalty) {
  for (const double l1_ratio : {0.0, 0.5, 1.0}) {
    for (const double lambda : {0.0, 1e-5, 0.02}) {
      const Problem problem = PoseSmall(l1_ratio);
      const Fit fit = Fitter(problem).Solve(lambda);
      EXPECT_TRUE(fit.converged) << fit.solver << " " << l1_ratio << " " << lambda;
      EXPECT_LT(Violation(problem, lambda, fit.coefficients), 1e-6) << l1_ratio << " " << lambda;
    }
  }
}

// The squared hinge is straight at many rows here, which a product leaves out.
TEST_P(SmoothSolverTest, HessianProductsAgreeWithTheWholeHessian) {
  const Problem problem = PoseSmall();
  const Penalty penalty = problem.PenaltyAt(1e-3);
  const LocalObjective objective{problem.x, problem.family.loss(), problem.responses, penalty};
  const Point point = objective.At(5 * Fitter(problem).Solve(1e-3).coefficients);
  Coefficients direction = Coefficients::Zero(point.coefficients.rows(), point.coefficients.cols());
  direction.col(0) = random_.Normal(direction.rows(), 1);
  const Matrix block = objective.HessianBlocks(point)[0];
  const Vector expected = block * direction.col(0) + penalty.l2.cwiseProduct(direction.col(0));
  // Huber's trace of curvature is left out too, and the log link's curvatures are large here.
  const double allowed =
      1e-13 * std::max(block.norm(), 10.0) + 10 * problem.family.loss().straight_curvature();
  EXPECT_LT((objective.HessianProduct(point, direction).col(0) - expected).norm(), allowed);
  EXPECT_LT((objective.HessianDiagonal(point).squares.col(0) - block.diagonal()).norm(), allowed);
}

TEST_P(SmoothSolverTest, SolvesAWideProblemWithoutAHessian) {
  for (const double l1_ratio : {0.0, 1.0}) {
    const Problem problem = Pose(WideWords(random_, 300, 3000), 300, l1_ratio);
    ASSERT_FALSE(UsesHessian(problem, true));
    const Fit fit = Fitter(problem).Solve(2e-3);
    EXPECT_TRUE(fit.converged) << fit.solver;
    EXPECT_LT(Violation(problem, 2e-3, fit.coefficients), 1e-6) << fit.solver;
    // The lasso never needs more weights than there are scores.
    EXPECT_EQ((fit.coefficients.array() != 0).count() <= 300 * problem.outputs(), l1_ratio == 1);
  }
}

TEST_P(SmoothSolverTest, EveryFitAlongAWidePathMeetsTheOptimalityConditions) {
  for (const double l1_ratio : {0.7, 1.0}) {
    const Problem problem = Pose(RandomFeatures(random_, 60, 700).blocks, 60, l1_ratio);
    Fitter fitter(problem);
    std::vector<double> lambdas = {fitter.LambdaMax()};
    for (const double fall : {0.9, 0.9, 0.8, 0.95, 0.1, 0.9, 0.5}) {
      lambdas.push_back(lambdas.back() * fall);
    }
    const std::vector<Fit> fits = fitter.Along(lambdas, /*exactly=*/true);
    ASSERT_EQ(fits.size(), lambdas.size());
    for (size_t l = 0; l < lambdas.size(); ++l) {
      EXPECT_LT(Violation(problem, lambdas[l], fits[l].coefficients), 1e-6) << l1_ratio << " " << l;
      EXPECT_LT((fits[l].scores - problem.x.Multiply(fits[l].coefficients)).norm(), 1e-9);
    }
    const Fit alone = Fitter(problem).Solve(lambdas.back());
    EXPECT_TRUE(alone.converged);
    EXPECT_NEAR(alone.objective, fits.back().objective, 1e-9 * alone.objective);
  }
}

TEST_P(SmoothSolverTest, TheLassoConvergesOnColumnsThatAreNearlyAndWhollyAlike) {
  Matrix columns = random_.Normal(200, 1).replicate(1, 40) + 1e-4 * random_.Normal(200, 40);
  columns.col(1) = columns.col(0);
  const Problem problem = Pose({ColumnsOf(columns)}, 200, 1);
  const Fit fit = Fitter(problem).Solve(1e-6);
  EXPECT_TRUE(fit.converged);
  EXPECT_LT(Violation(problem, 1e-6, fit.coefficients), 1e-8);
}

TEST_P(SmoothSolverTest, AWideRidgeIsSolvedInTheSpanOfItsRows) {
  const Problem problem = Pose(RandomFeatures(random_, 50, 900).blocks, 50);
  for (const double lambda : {1e-3, 10.0}) {
    const Fit fit = Fitter(problem).Solve(lambda);
    EXPECT_TRUE(fit.solver.ends_with("in the span of the rows")) << fit.solver;
    EXPECT_LT(Violation(problem, lambda, fit.coefficients), 1e-7) << lambda;
    EXPECT_LT((fit.scores - problem.x.Multiply(fit.coefficients)).norm(), 1e-8);
  }
}

TEST_P(SmoothSolverTest, TheLassoHoldsEveryWeightAtZeroFromItsOwnLambdaOn) {
  const Problem problem = PoseSmall(1);
  const double edge = Fitter(problem).LambdaMax();
  EXPECT_TRUE(Fitter(problem).Solve(1.2 * edge).coefficients.topRows(16).isZero(0));
  EXPECT_FALSE(Fitter(problem).Solve(0.8 * edge).coefficients.topRows(16).isZero(0));
}

TEST_P(SmoothSolverTest, LbfgsWithASampledHessianReachesNewtonsOptimum) {
  const Problem problem = Pose({ColumnsOf(random_.Normal(3000, 12))}, 3000);
  const Fit newton = Fitter(problem).Solve(1e-4);
  const Penalty penalty = problem.PenaltyAt(1e-4);
  const LocalObjective objective{problem.x, problem.family.loss(), problem.responses, penalty};
  const auto lbfgs = Lbfgs([&](const Objective&, const Point& point) {
    return SampledPreconditioner(objective, point, 200);
  });
  const Solution solution = Descend(objective, 0 * newton.coefficients, *lbfgs, {1e-8, 60});
  EXPECT_TRUE(solution.converged);
  EXPECT_NEAR(solution.objective, newton.objective, 1e-8 * newton.objective);
}

TEST_P(SmoothSolverTest, GradientDescentAndSgdReachTheirTolerance) {
  for (const double l1_ratio : {0.0, 0.5}) {
    Problem problem = PoseSmall(l1_ratio);
    const double optimum = Fitter(problem).Solve(0.01).objective;
    for (const SolverSpec& spec :
         {SolverSpec{SolverKind::kGradientDescent, 1e-8}, SolverSpec{SolverKind::kSgd, 1e-3}}) {
      problem.solver = spec;
      const Fit fit = Fitter(problem).Solve(0.01);
      EXPECT_TRUE(fit.converged) << fit.solver << " " << fit.measure;
      EXPECT_NEAR(fit.objective, optimum, 1.2 * *spec.tolerance * optimum) << fit.solver;
    }
  }
}

TEST_P(SmoothSolverTest, SaysSoWhenItRunsOutOfIterations) {
  Problem problem = PoseSmall();
  problem.solver = {SolverKind::kGradientDescent, 1e-8, 2};
  const Fit fit = Fitter(problem).Solve(1e-3);
  EXPECT_FALSE(fit.converged);
  EXPECT_EQ(fit.iterations, 2);
  EXPECT_GT(fit.measure, 1e-8);
}

TEST(SoftmaxLassoTest, APathToNearlyAllOfManyCoefficientsMeetsTheOptimalityConditions) {
  RandomNumbers random(4);
  Watch watch;
  Problem problem = RandomProblem(random, RandomFeatures(random, 900, 130).blocks, 900,
                                  LossKind::kLogistic, 4, watch);
  problem.l1_share = 1;
  problem.l2_share = 0;
  Fitter fitter(problem);
  std::vector<double> lambdas = {fitter.LambdaMax()};
  while (lambdas.size() < 7) lambdas.push_back(lambdas.back() / 3);
  const std::vector<Fit> fits = fitter.Along(lambdas, /*exactly=*/true);
  for (size_t l = 0; l < lambdas.size(); ++l) {
    EXPECT_LT(Violation(problem, lambdas[l], fits[l].coefficients), 1e-6) << l;
  }
  EXPECT_GT((fits.back().coefficients.array() != 0).count(), 300);
}

TEST(CholeskyTest, AFactorThatGainsAndLosesColumnsSolvesAsANewOneDoes) {
  RandomNumbers random(3);
  const Watch watch;
  const Matrix root = random.Normal(90, 60);
  const Matrix whole = Product(root.transpose(), root);
  std::vector<Index> kept = {0, 1, 2};
  Cholesky factor(whole(kept, kept), {}, watch);
  for (Index next = 3, count = 1; next + count <= whole.rows(); ++count) {
    for (Index added = 0; added < count; ++added) kept.push_back(next++);
    factor.Append(whole(kept, std::span(kept).last(count)));
    if (count % 2 == 0) {
      const Index position = random.Below(std::ssize(kept));
      kept.erase(kept.begin() + position);
      factor.Remove(position);
    }
    const Vector b = random.Normal(std::ssize(kept), 1);
    EXPECT_LT((Product(whole(kept, kept), factor.Solve(b)) - b).norm(), 1e-12) << next;
  }
}

// The hinge has no gradient to check, but being convex it is optimal where no nearby point is
// lower.
TEST(HingeSolverTest, NoNearbyPointIsLower) {
  RandomNumbers random(9);
  Watch watch;
  for (const bool wide : {false, true}) {
    for (const auto& [lambda, l1_ratio] : {std::pair{0.0, 0.0}, {1e-4, 0}, {0.1, 0}, {0.01, 1}}) {
      if (wide && lambda == 0) continue;
      const auto blocks =
          wide ? WideWords(random, 300, 3000) : RandomFeatures(random, 300, 4).blocks;
      Problem problem = RandomProblem(random, blocks, 300, LossKind::kHinge, 0, watch);
      problem.l1_share = l1_ratio;
      problem.l2_share = 1 - l1_ratio;
      const Fit fit = Fitter(problem).Solve(lambda);
      SCOPED_TRACE(testing::Message() << wide << " " << lambda << " " << fit.iterations);
      EXPECT_TRUE(fit.converged) << fit.measure;

      const Penalty penalty = problem.PenaltyAt(lambda);
      const LocalObjective objective{problem.x, problem.family.loss(), problem.responses, penalty};
      EXPECT_NEAR(objective.At(fit.coefficients).value, fit.objective, 1e-14);
      for (Index j = 0; j < 40; ++j) {
        Coefficients nearby = fit.coefficients;
        nearby(j < 20 ? j % nearby.size() : nearby.size() - 1) += 1e-3 * random.Normal(1, 1)(0);
        EXPECT_GT(objective.At(nearby).value, fit.objective * (1 - 1e-9));
      }
    }
  }
}

TEST(LeastSquaresTest, CholeskyAndExactQrAgreeOnALargeProblemWithLevels) {
  constexpr Index kRows = 12000;
  RandomNumbers random(2);
  std::vector<int32_t> codes(kRows);
  for (int32_t& code : codes) code = static_cast<int32_t>(random.Below(20));
  Watch watch;
  const Problem problem =
      RandomProblem(random, {ColumnsOf(random.Normal(kRows, 30)), CategoricalBlock{20, codes}},
                    kRows, LossKind::kSquared, 0, watch);
  const Vector none = Vector::Zero(problem.x.width());
  LeastSquares solver(
      problem.x, SquaresOfRows(problem.x, problem.responses.weights, problem.responses.targets));
  const Factorization quick = solver.Solve(none);
  const Factorization exact =
      FactorExactly(problem.x, problem.responses.weights, none, problem.responses.targets);
  ASSERT_FALSE(solver.used_qr());
  EXPECT_EQ(quick.dependent, exact.dependent);
  EXPECT_TRUE(quick.null_space.isApprox(exact.null_space, 1e-14));
  EXPECT_TRUE(quick.solution.isApprox(exact.solution, 1e-14));
  EXPECT_NEAR(quick.minimum[0], exact.minimum[0], 1e-13);
  EXPECT_TRUE(Vector(quick.inverse_factor.rowwise().norm())
                  .isApprox(exact.inverse_factor.rowwise().norm(), 1e-12));
}

TEST(LeastSquaresTest, ALargeIllConditionedProblemGoesToQr) {
  constexpr Index kRows = 12000;
  RandomNumbers random(2);
  Matrix columns = (1000 * random.Normal(kRows, 50)).array().round();
  columns.col(1) = columns.col(0) + 0x1p-30 * columns.col(1);
  Watch watch;
  const DesignMatrix x({ColumnsOf(columns)}, FirstRows(kRows), true, watch);
  const Vector weights = Vector::Constant(kRows, 1.0 / kRows);
  const Matrix y = 3 * columns.col(0) - 2 * columns.col(1);  // exact in doubles
  LeastSquares solver(x, SquaresOfRows(x, weights, y));
  const Coefficients solution = solver.Solve(Vector::Zero(51)).solution;
  EXPECT_TRUE(solver.used_qr());
  EXPECT_NEAR(solution(0), 3, 1e-14);
  EXPECT_NEAR(solution(1), -2, 1e-14);
}

TEST(LeaveOneOutTest, EqualsRefittingWithoutEachRow) {
  constexpr Index kRows = 30;
  RandomNumbers random(4);
  Watch watch;
  const Problem problem = RandomProblem(random, RandomFeatures(random, kRows, 2).blocks, kRows,
                                        LossKind::kSquared, 0, watch);
  const std::vector<double> lambdas = {100, 0.1, 1e-7};
  const auto errors = LeaveOneOutErrors(problem, Fitter(problem).least_squares().gram(), lambdas);
  for (size_t l = 0; l < lambdas.size(); ++l) {
    double expected = 0;
    for (Index i = 0; i < kRows; ++i) {
      Vector weights = problem.responses.weights;
      weights[i] = 0;
      const Coefficients w = FactorExactly(problem.x, weights, problem.PenaltyAt(lambdas[l]).l2,
                                           problem.responses.targets)
                                 .solution;
      expected += problem.responses.weights[i] *
                  std::pow(problem.x.Multiply(w)(i) - problem.responses.targets(i), 2);
    }
    EXPECT_NEAR(errors[l].left_out.mean, expected, 1e-8 * expected);
    EXPECT_LT(errors[l].training.mean, expected);
  }
}

TEST(WideRidgeTest, ConjugateGradientsServeOnlyWhileTheyAreQuickAndReachTheOptimum) {
  RandomNumbers random(6);
  Watch watch;
  const Problem problem = RandomProblem(random, {ColumnsOf(random.Normal(1900, 1700))}, 1900,
                                        LossKind::kSquared, 0, watch);
  for (const auto& [lambda, solver] :
       {std::pair{3.0, "conjugate gradients"}, {1e-6, "Cholesky with refinement"}}) {
    const Fit fit = Fitter(problem).Solve(lambda);
    EXPECT_EQ(fit.solver, solver);
    EXPECT_LT(Violation(problem, lambda, fit.coefficients), 1e-8);
  }
}

TEST(RareLevelsTest, ASampleOfTheRowsPreconditionsEveryLevel) {
  constexpr Index kRows = 100'000;
  constexpr int32_t kLevels = 100;
  RandomNumbers random(8);
  Watch watch;
  // All levels but the first have ten rows each.
  std::vector<int32_t> codes(kRows);
  for (Index i = 0; i < kRows; i += 100) codes[i] = static_cast<int32_t>(i / 100 % kLevels);
  const Problem problem = RandomProblem(random, {CategoricalBlock{kLevels, codes}}, kRows,
                                        LossKind::kLogistic, 0, watch);
  const Penalty penalty = problem.PenaltyAt(1e-9);
  const LocalObjective objective(problem.x, problem.family.loss(), problem.responses, penalty);
  const Point point = objective.At(Coefficients::Zero(problem.x.width(), 1));
  const auto decrement = [&](Index sample_size) {
    return Dot(point.gradient,
               SampledPreconditioner(objective, point, sample_size).solve(point.gradient));
  };
  EXPECT_NEAR(decrement(64 * problem.x.width()) / decrement(kRows), 1, 0.05);
}

}  // namespace
}  // namespace linserve
