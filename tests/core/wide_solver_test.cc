// The solvers that serve sparse problems too wide for a Hessian.
#include <cmath>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "core/solve/fitter.h"
#include "core/solve/methods.h"
#include "core/solve/multipliers.h"
#include "core/solve/sparse_softmax.h"
#include "core/solve/strategy.h"
#include "tests/core/random_problem.h"

namespace linserve {
namespace {

constexpr char kDual[] = "dual coordinate descent";

class DualDescentTest : public testing::TestWithParam<LossKind> {
 protected:
  Problem Pose(const std::vector<FeatureBlock>& blocks, Index rows) {
    return RandomProblem(random_, blocks, rows, GetParam(), 0, watch_);
  }

  // Unless `wide`, by the method of multipliers alone.
  static Solution Minimize(const Problem& problem, const LocalObjective& objective, bool wide,
                           double tolerance) {
    return MinimizePiecewiseLinear(objective, problem.family.slopes(), 1,
                                   Coefficients::Zero(problem.x.width(), 1), wide,
                                   [] { return FactoringNewton(false, {}); }, {tolerance, 2000});
  }

  RandomNumbers random_{11};
  Watch watch_;
};

INSTANTIATE_TEST_SUITE_P(Losses, DualDescentTest,
                         testing::Values(LossKind::kHinge, LossKind::kQuantile));

TEST_P(DualDescentTest, ReachesTheOptimumAndItsGapBoundsTheDistance) {
  for (const bool intercept : {true, false}) {
    for (const double lambda : {1.0, 0.03}) {
      const auto blocks = RandomFeatures(random_, 200, 4).blocks;
      Problem problem = Pose(blocks, 200);
      problem.responses.offsets = 0.3 * random_.Normal(200, 1);
      problem.x = DesignMatrix(blocks, FirstRows(200), intercept, watch_);
      problem.penalty_scales.conservativeResize(problem.x.width());
      const Penalty penalty = problem.PenaltyAt(lambda);
      const LocalObjective objective{problem.x, problem.family.loss(), problem.responses, penalty};
      const double optimum = Minimize(problem, objective, /*wide=*/false, 1e-10).objective;
      for (const double tolerance : {1e-2, 1e-9}) {
        const Solution solution = Minimize(problem, objective, /*wide=*/true, tolerance);
        SCOPED_TRACE(testing::Message() << intercept << " " << lambda << " " << tolerance);
        EXPECT_TRUE(solution.converged) << solution.solver;
        EXPECT_TRUE(tolerance < 1e-2 || solution.solver == kDual) << solution.solver;
        EXPECT_NEAR(solution.objective, optimum, (tolerance + 1e-10) * solution.objective);
        EXPECT_NEAR(objective.At(solution.coefficients).value, solution.objective, 1e-13);
        EXPECT_LT((solution.scores - problem.x.Multiply(solution.coefficients)).norm(), 1e-12);
      }
    }
  }
}

TEST_P(DualDescentTest, IsChosenOnlyForWideProblemsWithAStrongRidge) {
  Problem wide = Pose(WideWords(random_, 300, 3000), 300);
  EXPECT_EQ(Fitter(wide).Solve(0.1).solver, kDual);
  const Fit faint = Fitter(wide).Solve(1e-4);
  EXPECT_TRUE(faint.converged);
  EXPECT_TRUE(faint.solver.starts_with("method of multipliers")) << faint.solver;
  wide.l1_share = wide.l2_share = 0.5;
  EXPECT_NE(Fitter(wide).Solve(0.1).solver, kDual);
  EXPECT_NE(Fitter(Pose(RandomFeatures(random_, 300, 4).blocks, 300)).Solve(0.1).solver, kDual);
}

class SparseSoftmaxTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Problem Pose(const std::vector<FeatureBlock>& blocks, Index rows, Index classes) {
    return RandomProblem(random_, blocks, rows, LossKind::kLogistic, classes, watch_);
  }

  RandomNumbers random_{12};
  Watch watch_;
};

INSTANTIATE_TEST_SUITE_P(InstructionSets, SparseSoftmaxTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

// With a lead of 25, the first class has a probability that floats cannot tell from 1.
TEST_P(SparseSoftmaxTest, AgreesWithTheWholeHessianEvenWhereAClassIsNearlyCertain) {
  for (const Index classes : {8, 17, 140}) {
    for (const double lead : {0.0, 25.0}) {
      const auto mixed = RandomFeatures(random_, 40, 1).blocks;
      const Problem problem = Pose({mixed[0], mixed[2]}, 40, classes);
      const Index width = problem.x.width();
      const Penalty none = problem.PenaltyAt(0);
      const LocalObjective objective{problem.x, problem.family.loss(), problem.responses, none};
      Coefficients coefficients = 0.3 * random_.Normal(width, classes);
      coefficients(width - 1, 0) += lead;
      const Point point = objective.At(coefficients);
      const Matrix whole = objective.JointHessian(point).selfadjointView<Eigen::Lower>();
      const Matrix direction = random_.Normal(width, classes);
      const Vector product = whole * direction.reshaped();

      const SparseSoftmaxHessian hessian(problem.responses.weights, point.curvature);
      const Matrix found = hessian.Times(problem.x, none.l2, direction);
      const Matrix diagonal = hessian.Diagonal(problem.x).squares;
      SCOPED_TRACE(testing::Message() << classes << " " << lead);
      EXPECT_TRUE(found.reshaped().isApprox(product, 1e-5));
      EXPECT_TRUE(diagonal.reshaped().isApprox(whole.diagonal(), 1e-5));
    }
  }
}

TEST_P(SparseSoftmaxTest, TheOptimumIsAsExactAsDoublesWhateverTheColumnsUnits) {
  for (const double lambda : {1e-2, 1e-8}) {
    const auto blocks = WideWords(random_, 60, 1500);
    Problem problem = Pose(blocks, 60, 9);
    ASSERT_FALSE(UsesHessian(problem, true));
    const Fit fit = Fitter(problem).Solve(lambda);
    const Penalty penalty = problem.PenaltyAt(lambda);
    const LocalObjective objective{problem.x, problem.family.loss(), problem.responses, penalty};
    EXPECT_EQ(fit.solver, "Newton, in the span of the rows");  // which is all in doubles
    EXPECT_TRUE(fit.converged) << lambda;
    EXPECT_LT(objective.At(fit.coefficients).gradient.cwiseAbs().maxCoeff(), 1e-4 * lambda);

    // Columns beyond these sizes are rescaled before a solver sees them.
    Vector units(1500);
    for (double& unit : units) unit = std::ldexp(1.0, 39 * static_cast<int>(random_.Below(3) - 1));
    problem.x = problem.x.Scaled(Vector::Zero(1500), units);
    problem.penalty_scales.head(1500).array() *= units.array();
    const Fit scaled = Fitter(problem).Solve(lambda);
    EXPECT_EQ(scaled.solver, "Newton-CG");
    EXPECT_TRUE(scaled.converged) << lambda;
    EXPECT_NEAR(scaled.objective, fit.objective, 1e-9 * std::max(fit.objective, 1e-5)) << lambda;
  }
}

}  // namespace
}  // namespace linserve
