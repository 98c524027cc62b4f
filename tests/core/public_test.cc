#include <cmath>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "linserve/linserve.h"

namespace linserve {
namespace {

std::vector<double> CoefficientValues(const LinearModel& model) {
  std::vector<double> values;
  for (const auto& coefficient : model.Coefficients()) values.push_back(coefficient.value);
  return values;
}

auto AreAbout(const std::vector<double>& expected) {
  return testing::Pointwise(testing::DoubleNear(1e-4), expected);
}

TEST(PublicApi, RecoversAParabola) {
  Dataset data;
  data.AddNumbers("x", {0, 1, 2, 3}).AddNumbers("y", {1, 6, 17, 34});
  data.AddNumbers("noise", {5, 1, 4, 2});
  const auto model =
      LinearModel::Train(data, {.targets = {"y"}, .lambdas = {0}, .drop = {"noise"}, .poly = {2}});
  EXPECT_THAT(CoefficientValues(model), AreAbout({1, 2, 3}));
  EXPECT_EQ(model.Coefficients().back().feature, "x^2");
  EXPECT_THAT(model.Predict(Dataset().AddNumbers("x", {10})).values, AreAbout({321}));
}

TEST(PublicApi, DenseAndSparseVectorsGiveTheClosedFormOfRidge) {
  // With orthogonal columns, w_j = x_j'y / (x_j'x_j + rows * lambda).
  for (Dataset data : {Dataset().AddVectors("v", 2, {1, 0, 0, 2}),
                       Dataset().AddSparseVectors("v", 2, {0, 1, 2}, {0, 1}, {1, 2})}) {
    data.AddNumbers("y", {3, 5});
    const auto model =
        LinearModel::Train(data, {.targets = {"y"}, .lambdas = {0.5}, .intercept = false});
    EXPECT_THAT(CoefficientValues(model), AreAbout({1.5, 2}));
    EXPECT_EQ(model.lambda(), 0.5);
  }
}

TEST(PublicApi, ProbabilitiesAreTheWeightedSharesOfEachLevel) {
  Dataset data;
  data.AddNumbers("zone", {1, 1, 2, 2, 2}).AddNumbers("count", {3, 1, 1, 4, 9});
  data.AddStrings("answer", {"no", "yes", "no", "yes", ""});
  const auto model = LinearModel::Train(
      data, {.targets = {"answer"}, .lambdas = {0}, .weight = "count", .categorical = {"zone"}});
  EXPECT_THAT(model.classes(), testing::ElementsAre("no", "yes"));
  EXPECT_THAT(model.warnings(), testing::Contains(testing::HasSubstr("'answer'")));

  const auto prediction = model.Predict(Dataset().AddNumbers("zone", {1, 2}));
  EXPECT_THAT(prediction.labels, testing::ElementsAre("no", "yes"));
  EXPECT_THAT(prediction.probabilities, AreAbout({0.75, 0.25, 0.2, 0.8}));
  EXPECT_THAT(model.Predict(Dataset().AddNumbers("zone", {3})).warnings, testing::SizeIs(1));
}

TEST(PublicApi, RatesAreClaimsOverExposureAndQuantilesAreOrderStatistics) {
  Dataset data;
  data.AddStrings("zone", {"a", "a", "a", "b", "b", "b"}).AddNumbers("years", {1, 2, 1, 1, 1, 4});
  data.AddNumbers("y", {0, 7, 1, 9, 6, 3});
  const Dataset fresh = Dataset().AddStrings("zone", {"a", "b"}).AddNumbers("years", {10, 1});
  const auto rates = LinearModel::Train(
      data, {.targets = {"y"}, .loss = TrainOptions::Loss::kPoisson, .lambdas = {0}},
      {.exposure = "years"});
  EXPECT_THAT(rates.Predict(fresh).values, AreAbout({20, 3}));
  const auto highs = LinearModel::Train(
      data,
      {.targets = {"y"}, .loss = TrainOptions::Loss::kQuantile, .lambdas = {0}, .drop = {"years"}},
      {.quantile = 0.8});
  EXPECT_THAT(highs.Predict(fresh).values,
              testing::Pointwise(testing::DoubleNear(1e-6), {7.0, 9.0}));
}

TEST(PublicApi, TheTaskAndLossAreThoseAskedFor) {
  const Dataset data = Dataset().AddNumbers("x", {0, 1, 2, 3}).AddNumbers("y", {0, 0, 1, 1});
  TrainOptions options = {.targets = {"y"}, .loss = TrainOptions::Loss::kHinge, .lambdas = {0.01}};
  const auto margins = LinearModel::Train(data, options).Predict(data);
  EXPECT_THAT(margins.labels, testing::ElementsAre("0", "0", "1", "1"));
  EXPECT_THAT(margins.probabilities, testing::IsEmpty());

  options = {.targets = {"y"}, .task = TrainOptions::Task::kRegression, .lambdas = {0}};
  EXPECT_THAT(CoefficientValues(LinearModel::Train(data, options)), AreAbout({-0.1, 0.4}));
}

TEST(PublicApi, BadInputThrowsAnErrorThatNamesIt) {
  const auto refusal = [](Dataset data, const TrainOptions& options = {.targets = {"y"}}) {
    try {
      LinearModel::Train(data.AddNumbers("y", {1.5, 2.5}), options);
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal(Dataset().AddNumbers("short", {1})), HasSubstr("'short'"));
  EXPECT_THAT(refusal(Dataset().AddNumbers("x", {1, INFINITY})), HasSubstr("row 2"));
  EXPECT_THAT(refusal(Dataset().AddVectors("flat", 0, {1, 2})), HasSubstr("'flat'"));
  EXPECT_THAT(refusal(Dataset().AddSparseVectors("v", 2, {0, 1, 9}, {0}, {1})), HasSubstr("'v'"));
  EXPECT_THAT(refusal(Dataset().AddSparseVectors("v", 2, {}, {}, {})), HasSubstr("'v'"));
  EXPECT_THAT(refusal({}, {.targets = {"absent"}}), HasSubstr("'absent'"));
  EXPECT_THAT(refusal({}, {.targets = {"y"}, .l1_ratio = 2}), HasSubstr("L1 ratio"));
}

}  // namespace
}  // namespace linserve
