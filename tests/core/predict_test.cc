#include "core/model/predict.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "core/model/coefficients.h"
#include "tests/core/sample_columns.h"

namespace linserve::samples {
namespace {

using Labels = std::vector<int32_t>;

Columns LineWithGroups() {
  return {Num("x", {1, 2, 3, 4, 5, 6, 7}), Str("g", {"a", "b", "a", "b", "b", "a", "b"}),
          Num("y", {1.2, 3.9, 3.1, 6.2, 6.8, 5.7, 9.4})};
}

// Scores that give the probabilities 0.5, 0.2 and 0.3.
Table ThreeWayRow() {
  return TableOf({Num("a", {std::log(5)}), Num("b", {std::log(2)}), Num("c", {std::log(3)})});
}

TEST(Predict, BindsByNameAndIgnoresOtherColumns) {
  const Table table = TableOf({Num("junk", {kInfinite}), Num("c", {std::log(3)}),
                               Num("b", {std::log(2)}), Num("a", {std::log(5)})});
  const Predictions out = Must(Predict(ScoresAsGiven(3), table, {.top_k = 2}));
  EXPECT_THAT(out.probabilities, Near({0.5, 0.2, 0.3}));
  EXPECT_EQ(out.top_labels, (Labels{0, 2}));
  EXPECT_THAT(out.top_probabilities, Near({0.5, 0.3}));
  EXPECT_EQ(Must(Predict(ScoresAsGiven(3), table, {.top_k = 9})).top_labels, (Labels{0, 2, 1}));
  EXPECT_THAT(ErrorOf(Predict(ScoresAsGiven(3), TableOf({Num("a", {1})}))), Mentions({"'b'"}));
}

TEST(Predict, ACopyOfAModelKeepsNoSumsOfTheOriginal) {
  const Model original = ScoresAsGiven(1);
  const Table row = TableOf({Num("a", {3})});
  EXPECT_THAT(Must(Predict(original, row, {.distances = true})).distances, Near({3}));
  Model doubled = original;
  doubled.coefficients[0] *= 2;
  EXPECT_THAT(Must(Predict(doubled, row, {.distances = true})).distances, Near({3}));
}

TEST(Predict, AppliesAThresholdToThePositiveClass) {
  Model model = ScoresAsGiven(1);
  const Table table = TableOf({Num("a", {-2, -1, 1e-30})});  // 0.12, 0.27 and just over 0.5
  EXPECT_EQ(Must(Predict(model, table)).labels, (Labels{0, 0, 1}));
  model.spec.decision.threshold = 0.2;
  EXPECT_EQ(Must(Predict(model, table)).labels, (Labels{0, 1, 1}));
  EXPECT_EQ(Must(Predict(model, table, {.decision = Decision{0.9}})).labels, (Labels{0, 0, 0}));
  model.spec.loss.positive_class = "n";
  EXPECT_EQ(Must(Predict(model, table)).labels, (Labels{1, 0, 0}));
}

TEST(Predict, ChoosesTheLeastExpectedCost) {
  const auto label = [](const std::vector<Cost>& costs) {
    return Must(Predict(ScoresAsGiven(3), ThreeWayRow(), {.decision = Decision{{}, costs}}))
        .labels[0];
  };
  EXPECT_EQ(label({{"b", "a", 1.9}}), 0);                 // 0.68, 0.8, 0.7
  EXPECT_EQ(label({{"b", "a", 2.1}}), 2);                 // 0.72, 0.8, 0.7
  EXPECT_EQ(label({{"b", "a", 10}, {"b", "c", 10}}), 1);  // 2.3, 0.8, 2.5
}

TEST(Predict, RefusesOptionsThatTheModelCannotHonour) {
  const Model three = ScoresAsGiven(3);
  const auto error = [](const Model& model, const PredictOptions& options) {
    return ErrorOf(Predict(model, ThreeWayRow(), options));
  };
  EXPECT_THAT(error(three, {.decision = Decision{0.5}}), Mentions({"two classes"}));
  EXPECT_THAT(error(three, {.decision = Decision{{}, {{"a", "z", 1}}}}), Mentions({"'z'"}));
  EXPECT_THAT(error(three, {.decision = Decision{{}, {{"a", "b", 1}, {"a", "b", 2}}}}),
              Mentions({"twice"}));
  EXPECT_THAT(error(ScoresAsGiven(1), {.decision = Decision{kGap}}), Mentions({"from 0 to 1"}));
  EXPECT_THAT(error(ScoresAsGiven(1, LossKind::kHinge), {.decision = Decision{0.5}}),
              Mentions({"loss.calibrate"}));
  const Model ridge = Trained(LineWithGroups(), SpecFor());
  EXPECT_THAT(error(ridge, {.interval_level = 1}), Mentions({"between 0 and 1"}));
  EXPECT_THAT(error(three, {.interval_level = 0.9}), Mentions({"need a regression"}));
  EXPECT_THAT(error(ridge, {.top_k = 1}), Mentions({"classifier"}));
}

TEST(Predict, MeasuresDistanceFromTheBoundary) {
  Model model = Trained({Num("a", {0, 1}), Num("b", {0, 1}), Num("y", {0, 1})}, SpecFor());
  model.centers = {0, 0};
  model.coefficients = {3e200, 4e200};
  model.centered_intercepts = {-5e200};
  const Table table = TableOf({Num("a", {0, 3}), Num("b", {0, 4})});
  EXPECT_THAT(Must(Predict(model, table, {.distances = true})).distances, Near({-1, 4}));
  EXPECT_THAT(ErrorOf(Predict(model, TableOf({Num("a", {0, 1e200}), Num("b", {0, 0})}, 5))),
              Mentions({"row 7", "overflows"}));
}

TEST(Predict, RefusesAnUnseenLevelIfTrainedTo) {
  Spec spec = SpecFor();
  spec.inputs.unseen_levels = UnseenLevels::kRefuse;
  EXPECT_THAT(
      ErrorOf(Predict(Trained(LineWithGroups(), spec), TableOf({Num("x", {1}), Str("g", {"c"})}))),
      Mentions({"'g'", "level", "'c'"}));
}

TEST(Predict, GivesTheSameBitsInRunsAsRowByRow) {
  Spec spec = SpecFor();
  spec.features.maps = {{{}, GaussianSpec{{500}}}};
  const Model model = Trained(LineWithGroups(), spec);
  const size_t rows = 10'000;  // 40 MB of features
  const Table table = TableOf(
      {Num("x", Tabulate(rows, [](int i) { return 1.0 + i % 7; })), Str("g", Words(rows, "new"))});
  const Predictions all = Must(Predict(model, table));
  ASSERT_EQ(all.values.size(), rows);
  EXPECT_EQ(all.warnings.size(), 1U);
  for (const size_t row : {0, 4999, 5000, 9999}) {
    EXPECT_EQ(all.values[row], Must(Predict(model, table.Slice(row, 1))).values[0]);
  }
}

TEST(Contributions, AreDeviationsFromTheMeanRow) {
  const Model model = Trained({Num("x", {0, 1, 2, 3}), Str("g", {"a", "a", "b", "a"}),
                               Num("y", {1, 3, 13, 7})},  // 1 + 2x, and 8 more for b
                              SpecFor(Task::kRegression, 0));
  const Predictions out =
      Must(Predict(model, TableOf({Num("x", {4}), Str("g", {"b"})}), {.contributions = true}));
  EXPECT_THAT(out.baselines, Near({6}));
  EXPECT_THAT(out.contributions, Near({5, 6}));
}

TEST(Contributions, AddUpToEveryScoreForEveryKindOfFeature) {
  const Columns columns = {
      Num("x", {1, 2, kGap, 4}), Num("z", {2, 0, 1, 5}), Str("t", {"a b", "b c", "c d", "d a"}),
      Sparse("v", 2, {1, 0, 0, 2, 3, 0, 0, 0}), Str("y", {"p", "q", "r", "p"})};
  for (const bool intercept : {true, false}) {
    Spec spec = SpecFor();
    spec.features = {.maps = {{{}, PolynomialSpec{{2}}}}, .intercept = intercept};
    const Predictions out = Must(
        Predict(Trained(columns, spec), TableOf(columns), {.scores = true, .contributions = true}));
    ASSERT_EQ(out.contributions.size(), 4U * 3 * 4);
    const auto sum = [&](int i) {
      const auto parts = out.contributions.begin() + 4 * i;
      return std::accumulate(parts, parts + 4, out.baselines[i % 3]);
    };
    EXPECT_THAT(Tabulate(12, sum), Near(out.scores));
  }
}

// The expected values of the next three tests are from statsmodels 0.15.
TEST(Inference, GivesPredictionIntervals) {
  const Predictions out =
      Must(Predict(Trained(LineWithGroups(), SpecFor(Task::kRegression, 0)),
                   TableOf({Num("x", {10}), Str("g", {"a"})}), {.interval_level = 0.95}));
  EXPECT_THAT(out.lower, Near({8.466629707435095}, 1e-9));
  EXPECT_THAT(out.upper, Near({11.403500162694778}, 1e-9));
}

TEST(Inference, TestsContrastsWithStudentsT) {
  Spec spec = SpecFor(Task::kRegression, 0);
  spec.inference.errors = StandardErrors::kClassical;
  const auto list =
      Must(ListCoefficients(Trained(LineWithGroups(), spec), {.confidence_level = 0.9}));
  ASSERT_EQ(list.size(), 4U);
  const Inference slope = list[1].inference.value_or(Inference());
  EXPECT_THAT(
      (Values{slope.std_error, slope.p_value, slope.lower, slope.upper}),
      Near({0.059630757915639, 7.70210898367708e-05, 0.863136100631063, 1.117383379888418}));
  // One of the two levels is the reference, and the other is measured from it.
  ASSERT_NE(list[2].inference.has_value(), list[3].inference.has_value());
  const size_t reference = list[2].inference ? 3 : 2;
  const Inference level = list[5 - reference].inference.value_or(Inference());
  EXPECT_EQ(level.reference, list[reference].feature);
  EXPECT_EQ(list[0].inference.value_or(Inference()).reference, level.reference);
  EXPECT_THAT((Values{std::abs(level.estimate), level.p_value}),
              Near({2.086363636363636, 9.793695063078536e-04}));
}

TEST(Inference, TestsLogisticCoefficientsWithTheNormal) {
  const auto list = Must(ListCoefficients(Trained(
      {LineWithGroups()[0], Num("y", {0, 0, 1, 0, 1, 1, 1})}, SpecFor(Task::kClassification, 0))));
  const Inference slope = list.at(1).inference.value_or(Inference());
  EXPECT_THAT((Values{slope.estimate, slope.std_error, slope.p_value,
                      (slope.upper - slope.estimate) / slope.std_error}),
              Near({1.250678883689182, 0.883402504816788, 0.156848120842176, 1.959963985}, 1e-3));
}

TEST(Coefficients, ArePagedByOutputOrByEffect) {
  Model model = ScoresAsGiven(3);
  model.deviations = {1, 3, 2};
  const auto page = [&](const CoefficientQuery& query) {
    const auto list = Must(ListCoefficients(model, query));
    return Tabulate(list.size(), [&](int i) { return list[i].output + " " + list[i].feature; });
  };
  EXPECT_EQ(CoefficientCount(model), 12U);
  EXPECT_EQ(page({3, 3}), (Words{"a c", "b (intercept)", "b a"}));
  EXPECT_EQ(page({1, 2, true}), (Words{"c c", "a a"}));
  EXPECT_EQ(page({12}), Words{});
  model.spec.features.intercept = false;
  EXPECT_EQ(page({2, 2}), (Words{"a c", "b a"}));
}

TEST(Model, CheckRefusesPartsThatDoNotFit) {
  const Model sound =
      Trained({LineWithGroups()[0], Num("y", {0, 0, 1, 0, 1, 1, 1})}, SpecFor({}, 0));
  ASSERT_TRUE(sound.Check().ok());
  const std::vector<std::function<void(Model&)>> damages = {
      [](Model& m) { m.coefficients.pop_back(); },
      [](Model& m) { m.coefficients[0] = kGap; },
      [](Model& m) { m.means.clear(); },
      [](Model& m) { m.baseline.clear(); },
      [](Model& m) { m.classes.emplace_back("2"); },
      [](Model& m) { std::swap(m.classes[0], m.classes[1]); },
      [](Model& m) { m.calibration.resize(2); },
      [](Model& m) { m.schema[0].type = ColumnType::kText; },
      [](Model& m) { m.spec.loss.kind = static_cast<LossKind>(99); },
      [](Model& m) { m.spec.loss.multiclass = Multiclass::kSoftmax; },
      [](Model& m) { m.spec.decision.threshold = 2; },
      [](Model& m) {
        m.uncertainty = Uncertainty{1, Values(2), Values(2), {1}};
      }};
  for (size_t i = 0; i < damages.size(); ++i) {
    Model model = sound;
    damages[i](model);
    EXPECT_FALSE(model.Check().ok()) << "damage " << i;
  }
}

}  // namespace
}  // namespace linserve::samples
