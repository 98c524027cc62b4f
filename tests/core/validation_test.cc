#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/predict.h"
#include "tests/core/random_problem.h"
#include "tests/core/training_case.h"

namespace linserve {
namespace {

const Candidate& Chosen(const Model& model) {
  return *std::ranges::find(model.summary.validation->candidates, true, &Candidate::chosen);
}

// Thirty inputs of the given size, of which a noisy target uses two.
std::vector<Column> NoisyRows(bool classified, double unit = 1) {
  RandomNumbers random(12);
  const Matrix x = random.Normal(120, 31);
  const Vector y = x.col(0) - x.col(1) + x.col(30);
  std::vector<Column> columns = {NumberColumn("y", classified ? y.cwiseSign() : y)};
  for (Index j = 0; j < 30; ++j)
    columns.push_back(NumberColumn(fmt::format("x{}", j), unit * x.col(j)));
  return columns;
}

TEST(ValidationTest, AutoPicksTheBestLambdaInsideAHalfDecadeGridAtAnyScale) {
  for (const bool classified : {false, true}) {
    for (const auto& [unit, l1_ratio] : {std::pair{1e-6, 0.0}, {1e6, 0}, {1, 1}, {1e6, 0.5}}) {
      Spec spec = SpecAt({});
      spec.features.standardize = false;
      spec.penalty.l1_ratio = l1_ratio;
      const Model model = Fitted(NoisyRows(classified, unit), spec);
      const ValidationReport& report = *model.summary.validation;
      SCOPED_TRACE(testing::Message() << classified << " " << unit << " " << l1_ratio);
      EXPECT_EQ(report.method, classified || l1_ratio > 0 ? ValidationMethod::kKFold
                                                          : ValidationMethod::kLeaveOneOut);
      EXPECT_FALSE(report.candidates.front().chosen || report.candidates.back().chosen);
      EXPECT_EQ(Chosen(model).lambda, model.summary.lambda);
      for (size_t c = 1; c < report.candidates.size(); ++c) {
        const double step = report.candidates[c - 1].lambda / report.candidates[c].lambda;
        // An L1 term cuts some steps into five.
        const bool fine = l1_ratio > 0 && std::abs(step - std::pow(10, 0.1)) < 0.01;
        EXPECT_TRUE(fine || std::abs(step - std::sqrt(10)) < 1e-9) << step;
        EXPECT_GE(report.candidates[c].validation_error, Chosen(model).validation_error);
        EXPECT_GT(report.candidates[c].validation_spread, 0);
      }
    }
  }
}

TEST(ValidationTest, TheResolvedSpecGivesTheSameModel) {
  for (const bool classified : {false, true}) {
    const Model model = Fitted(NoisyRows(classified), SpecAt({}));
    EXPECT_EQ(Fitted(NoisyRows(classified), model.spec).coefficients, model.coefficients);
  }
}

TEST(ValidationTest, PreprocessingIsRefittedInsideEachFold) {
  // The first half has x = -1 and 1, so ridge at lambda = 1 gives it y = x / 2. Standardising by
  // all the rows, with their far larger x, would give a slope near zero.
  Vector x(8);
  x << -1, 1, -1, 1, -100, 100, -100, 100;
  Spec spec = SpecAt({1});
  spec.validation = {.holdout_fraction = 0.5, .time_column = "t"};
  spec.inputs.drop = {"t"};
  const Model model = Fitted(
      {NumberColumn("x", x), NumberColumn("t", Vector::LinSpaced(8, 0, 7)), NumberColumn("y", x)},
      spec);
  EXPECT_NEAR(Chosen(model).training_error, 0.25, 1e-12);
  EXPECT_NEAR(Chosen(model).validation_error, 2500, 1e-9);
}

TEST(ValidationTest, TheSearchFindsACubicAndWarnsWhenForcedFarPastIt) {
  RandomNumbers random(1);
  const Eigen::ArrayXd x = random.Normal(24, 1).array().tanh();
  const std::vector<Column> columns = {
      NumberColumn("x", x),
      NumberColumn("y", 4 * x.cube() - 3 * x + 0.1 * random.Normal(24, 1).array())};
  Spec spec = SpecAt({0});
  spec.features.maps = {{{}, PolynomialSpec{{16, 1, 3}}}};
  const Model model = Fitted(columns, spec);
  EXPECT_EQ(Chosen(model).settings, (std::vector<MapSetting>{{"degree", 3}}));
  EXPECT_EQ(model.feature_count(), 3);
  EXPECT_EQ(WarningText(model, WarningReason::kOverfitting), "");

  spec.features.maps = {{{}, PolynomialSpec{{16}}}};
  spec.validation.folds = 4;
  EXPECT_NE(WarningText(Fitted(columns, spec), WarningReason::kOverfitting), "");
}

TEST(ValidationTest, LargeDataGetsAHoldoutAndACalibratedHingeTheTrueProbabilities) {
  // Unit normals around -1 and 1 have P(positive | x) = sigmoid(2x).
  constexpr Index kRows = 50'000;
  RandomNumbers random(5);
  const Vector y = random.Normal(kRows, 1).cwiseSign();
  Spec spec = SpecAt({0.1, 0.01}, LossKind::kHinge);
  spec.loss.calibrate = true;
  const Model model =
      Fitted({NumberColumn("x", y + random.Normal(kRows, 1)), NumberColumn("y", y)}, spec);
  EXPECT_EQ(model.summary.validation->method, ValidationMethod::kHoldout);
  const auto answer = Predict(model, TableOf({NumberColumn("x", Vector::Constant(1, 0.5))}));
  EXPECT_NEAR(answer->probabilities[1], 1 / (1 + std::exp(-1)), 0.02);
}

TEST(ValidationTest, TwoRowsTrainWithAWarningThatNothingWasValidated) {
  const Vector values = Eigen::Vector2d(0, 1);
  const Model model = Fitted({NumberColumn("x", values), LevelColumn("y", values)}, SpecAt({}));
  EXPECT_NE(WarningText(model, WarningReason::kNotValidated), "");
  EXPECT_GT(model.coefficients[0], 0);
}

}  // namespace
}  // namespace linserve
