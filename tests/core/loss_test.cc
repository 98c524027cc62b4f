#include "core/loss/loss.h"

#include <cmath>
#include <string>

#include <gtest/gtest.h>

#include "core/loss/margin.h"
#include "core/solve/local_objective.h"
#include "tests/core/random_problem.h"

namespace linserve {
namespace {

struct LossCase {
  const char* name;
  const Loss* loss;
  Index classes;
  // The loss of the score 0.25 when y = -1, or of the scores (0.25, 0, 0) when the class is 1.
  double value;
};

const std::unique_ptr<Loss> kSmoothedHinge = SmoothedHingeLoss(2);

class LossTest : public testing::TestWithParam<LossCase> {};

INSTANTIATE_TEST_SUITE_P(
    EveryLoss, LossTest,
    testing::Values(LossCase{"Squared", &SquaredLoss(), 0, 1.25 * 1.25 / 2},
                    LossCase{"Logistic", &LogisticLoss(), 0, std::log(1 + std::exp(0.25))},
                    LossCase{"Hinge", &HingeLoss(), 0, 1.25},
                    LossCase{"SmoothedHinge", kSmoothedHinge.get(), 0, 1.25 * 1.25 / 4},
                    LossCase{"SquaredHinge", &SquaredHingeLoss(), 0, 1.25 * 1.25},
                    LossCase{"Exponential", &ExponentialLoss(), 0, std::exp(0.25)},
                    LossCase{"Perceptron", &PerceptronLoss(), 0, 0.25},
                    LossCase{"Softmax", &SoftmaxLoss(), 3, std::log(2 + std::exp(0.25))}),
    [](const auto& info) { return info.param.name; });

TEST_P(LossTest, HasItsDefiningValue) {
  const Index outputs = std::max<Index>(GetParam().classes, 1);
  Matrix scores = Matrix::Zero(1, outputs);
  scores(0, 0) = 0.25;
  Matrix curvature(1, outputs);
  const double target = outputs > 1 ? 1 : -1;
  const double weight = 3;
  EXPECT_DOUBLE_EQ(GetParam().loss->Evaluate(&target, &weight, scores, curvature),
                   3 * GetParam().value);
}

TEST_P(LossTest, GradientAndHessianMatchFiniteDifferences) {
  constexpr Index kRows = 45;
  constexpr double kStep = 1e-6;
  RandomNumbers random(11);
  Watch watch;
  const Problem problem = RandomProblem(random, RandomFeatures(random, kRows, 2).blocks, kRows,
                                        LossKind::kLogistic, GetParam().classes, watch);
  const Vector targets = problem.targets;
  const Penalty penalty = problem.PenaltyAt(0.1);
  const LocalObjective objective{problem.x, *GetParam().loss, targets, problem.weights, penalty};
  const Point point = objective.At(0.3 * random.Normal(problem.x.width(), problem.outputs()));
  const Coefficients diagonal =
      problem.x.MultiplyTransposed(objective.DiagonalCurvature(point), true);
  for (Index j = 0; j < point.coefficients.rows(); ++j) {
    for (Index k = 0; k < point.coefficients.cols(); ++k) {
      Coefficients unit = Coefficients::Zero(point.coefficients.rows(), point.coefficients.cols());
      unit(j, k) = 1;
      const Point above = objective.At(point.coefficients + kStep * unit);
      const Point below = objective.At(point.coefficients - kStep * unit);
      const Coefficients column = (above.gradient - below.gradient) / (2 * kStep);
      EXPECT_NEAR(point.gradient(j, k), (above.value - below.value) / (2 * kStep), 1e-8);
      EXPECT_LT((objective.HessianProduct(point, unit) - column).norm(), 1e-6);
      EXPECT_NEAR(diagonal(j, k) + penalty.l2[j], column(j, k), 1e-6);
    }
  }
}

TEST(ExtremeScoresTest, LogisticAndSoftmaxKeepTheirDigits) {
  const double weight = 1;
  const double target = 1;
  for (const double score : {-1e300, -800.0, 50.0}) {
    const double expected = score < 0 ? -score : std::exp(-score);
    Matrix one = Matrix::Constant(1, 1, score);
    Matrix two = Eigen::RowVector2d(0, score);
    Matrix curvature(1, 2);
    EXPECT_DOUBLE_EQ(LogisticLoss().Evaluate(&target, &weight, one, curvature), expected);
    EXPECT_DOUBLE_EQ(SoftmaxLoss().Evaluate(&target, &weight, two, curvature), expected);
    EXPECT_DOUBLE_EQ(one(0), score < 0 ? -1 : -expected);
    EXPECT_DOUBLE_EQ(two(1), one(0));
  }
}

}  // namespace
}  // namespace linserve
