#include "core/loss/loss.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/loss/family.h"
#include "core/solve/local_objective.h"
#include "tests/core/random_problem.h"

namespace linserve {
namespace {

// Every family of the table, and softmax.
std::vector<LossSpec> EveryLoss() {
  std::vector<LossSpec> losses = {
      {.kind = LossKind::kLogistic, .multiclass = Multiclass::kSoftmax}};
  for (const FamilyTraits& traits : AllFamilies().subspan(1))
    losses.push_back({.kind = traits.kind});
  return losses;
}

std::string NameOfLoss(const LossSpec& spec) {
  std::string name = spec.multiclass == Multiclass::kSoftmax ? "softmax" : TraitsOf(spec.kind).name;
  std::ranges::replace(name, '-', '_');
  return name;
}

class LossTest : public testing::TestWithParam<LossSpec> {
 protected:
  Problem RandomRows(Index rows) {
    return RandomProblem(random_, RandomFeatures(random_, rows, 2).blocks, rows, family_.kind,
                         family_.softmax() ? 3 : 0, watch_);
  }

  Family family_{GetParam()};
  RandomNumbers random_{11};
  Watch watch_;
};

INSTANTIATE_TEST_SUITE_P(EveryLoss, LossTest, testing::ValuesIn(EveryLoss()),
                         [](const auto& info) { return NameOfLoss(info.param); });

TEST(FamiliesTest, TheTableIsInTheOrderOfTheKinds) {
  for (size_t i = 0; i < AllFamilies().size(); ++i)
    EXPECT_EQ(static_cast<size_t>(AllFamilies()[i].kind), i);
}

// At the score 0.25, with y = -1 for a classifier, 0.75 for a proportion and else 3. Softmax has
// (0.25, 0, 0) and class 1.
TEST_P(LossTest, HasItsDefiningValue) {
  const double mean = std::exp(0.25);
  const std::map<std::string, double> values = {
      {"squared", 1.25 * 1.25 / 2},
      {"logistic", std::log(1 + mean)},
      {"hinge", 1.25},
      {"squared_hinge", 1.25 * 1.25},
      {"exponential", mean},
      {"perceptron", 0.25},
      {"softmax", std::log(2 + mean)},
      {"poisson", 3 * std::log(3 / mean) - 3 + mean},
      {"gamma", 3 / mean - 1 - std::log(3 / mean)},
      {"tweedie", -4 * std::sqrt(3) + 6 / std::sqrt(mean) + 2 * std::sqrt(mean)},
      {"quantile", 2.75 / 2},
      {"huber", 2.75 - 0.5},
      {"negative_binomial", 3 * std::log(3 / mean) - 4 * std::log(4 / (mean + 1))},
      {"binomial", 0.75 * std::log(0.75 * (1 + mean) / mean) + 0.25 * std::log(0.25 * (1 + mean))}};
  const double expected = values.at(NameOfLoss(GetParam()));
  Matrix scores = Matrix::Zero(1, family_.softmax() ? 3 : 1);
  scores(0, 0) = 0.25;
  Matrix curvature = scores;
  const double target = family_.softmax()    ? 1
                        : family_.classifies ? -1
                        : family_.logit_link ? 0.75
                                             : 3;
  const double weight = 3;
  EXPECT_NEAR(family_.loss().RowLosses(&target, scores)[0], expected, 1e-14);
  EXPECT_NEAR(family_.loss().Evaluate(&target, &weight, scores, curvature), 3 * expected, 3e-14);
}

TEST_P(LossTest, NoOtherConstantHasALowerLoss) {
  if (!family_.regresses && family_.probability_slope == 0) return;  // theirs is only a start
  const Problem problem = RandomRows(201);
  const Penalty none = problem.PenaltyAt(0);
  const LocalObjective objective{problem.x, family_.loss(), problem.responses, none};
  Coefficients best = Coefficients::Zero(problem.x.width(), problem.outputs());
  best.bottomRows(1) =
      family_.FitConstant(problem.responses, problem.softmax_classes).intercepts.transpose();
  for (const double step : {-1e-4, 1e-4}) {
    Coefficients other = best;
    other(problem.x.features(), 0) += step;
    EXPECT_GT(objective.At(other).value, objective.At(best).value);
  }
}

TEST_P(LossTest, GradientAndHessianMatchFiniteDifferences) {
  constexpr double kStep = 1e-6;
  const Problem problem = RandomRows(45);
  const Penalty penalty = problem.PenaltyAt(0.1);
  const LocalObjective objective{problem.x, family_.loss(), problem.responses, penalty};
  const Point point = objective.At(0.3 * random_.Normal(problem.x.width(), problem.outputs()));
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
    EXPECT_DOUBLE_EQ(LogisticLoss()->Evaluate(&target, &weight, one, curvature), expected);
    EXPECT_DOUBLE_EQ(SoftmaxLoss()->Evaluate(&target, &weight, two, curvature), expected);
    EXPECT_DOUBLE_EQ(one(0), score < 0 ? -1 : -expected);
    EXPECT_DOUBLE_EQ(two(1), one(0));
  }
}

TEST(ExtremeScoresTest, ADevianceKeepsItsDigitsAtLargeCountsAndIsNeverNaN) {
  const double count = 1e12;
  // Near the mean it is y u^2 / 2 for the relative error u.
  const Matrix near = Matrix::Constant(1, 1, std::log(count) + 1e-6);
  EXPECT_NEAR(TweedieLoss(1)->RowLosses(&count, near)[0], 0.5, 1e-6);
  const double zero = 0;
  EXPECT_EQ(TweedieLoss(1.5)->RowLosses(&zero, Matrix::Constant(1, 1, -1e300))[0], 0);
  for (const double power : {1.0, 1.5, 2.0}) {
    for (const double score : {-1e300, 1e300}) {
      EXPECT_GE(TweedieLoss(power)->RowLosses(&count, Matrix::Constant(1, 1, score))[0], 1e300);
    }
  }
}

}  // namespace
}  // namespace linserve
