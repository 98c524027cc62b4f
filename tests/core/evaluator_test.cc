#include "core/eval/evaluator.h"

#include <algorithm>
#include <cmath>

#include "core/eval/classification_tally.h"
#include "tests/core/sample_columns.h"

// Figures with many digits are from scikit-learn 1.9 and SciPy.

namespace linserve::samples {
namespace {

// Adds the rows in two parts, as a stream would.
absl::StatusOr<EvaluationResult> Evaluated(const Model& model, Columns columns,
                                           const EvaluateOptions& options = {}) {
  const Table table = TableOf(std::move(columns));
  ASSIGN_OR_RETURN(auto evaluator, Evaluator::Create(std::make_shared<Model>(model), options));
  RETURN_IF_ERROR(evaluator->Add(table.Slice(0, 1)));
  RETURN_IF_ERROR(evaluator->Add(table.Slice(1, table.rows() - 1)));
  return evaluator->Finish();
}

// With -1 for an undefined one.
Values Figures(const std::vector<Metric>& metrics) {
  return Tabulate(metrics.size(), [&](int i) { return metrics[i].value_or(-1); });
}

ClassificationMetrics ClassFigures(const Evaluation& evaluation) {
  return evaluation.classification.value_or(ClassificationMetrics());
}

Words UndefinedIn(const Evaluation& evaluation) {
  const auto& list = evaluation.undefined;
  return Tabulate(list.size(), [&](int i) { return list[i].metric + "/" + list[i].subject; });
}

Columns TiedScores() {
  return {Num("a", {-2, -1, -1, 0.5, 0.5, 0.5, 1, 3}),
          Str("y", {"n", "n", "p", "n", "p", "p", "n", "p"}), Num("w", {1, 2, 1, 0.5, 1, 3, 1, 2})};
}

Model IdentityRegression() {
  return Trained({Num("x", {0, 2}), Num("y", {0, 2})}, SpecFor(Task::kRegression, 0));
}

TEST(Evaluate, MatchesScikitLearnOnWeightedRegression) {
  const auto result = Must(Evaluated(
      IdentityRegression(),
      {Num("x", {2.5, 0, 2, 8, 1}), Num("y", {3, -0.5, 2, 7, kGap}), Num("w", {1, 2, 3, 0.5, 1})},
      {{"w"}}));
  const RegressionMetrics& errors = result.evaluation.regression.at(0);
  const double mse = 0.19230769230769232;
  EXPECT_THAT(
      Figures({errors.mse, errors.rmse, errors.mae, errors.r2, result.evaluation.mean_loss}),
      Near({mse, std::sqrt(mse), 0.3076923076923077, 0.9512743628185907, mse / 2}));
  EXPECT_THAT(Figures({result.baseline.regression.at(0).mae}), Near({11 / 6.5}));  // predicts 1
  EXPECT_EQ(result.evaluation.rows, 4U);
  EXPECT_THAT(Said(result.warnings, WarningReason::kMissingTarget), Mentions({"1 row"}));
}

TEST(Evaluate, MarksUndefinedRegressionFiguresAndGivesTheRest) {
  const Evaluation evaluation =
      Must(Evaluated(IdentityRegression(), {Num("x", {0, 0}), Num("y", {1e200, 1e200})}))
          .evaluation;
  EXPECT_EQ(UndefinedIn(evaluation),
            (Words{"mse/y", "r2/y", "deviance/y", "deviance_explained/y", "mean_loss/"}));
  EXPECT_DOUBLE_EQ(evaluation.regression[0].rmse.value_or(0), 1e200);
}

TEST(Evaluate, MatchesScikitLearnOnTwoClassesWithTiesAndWeights) {
  const auto result =
      Must(Evaluated(ScoresAsGiven(1), TiedScores(), {.sampling = {"w"}, .curves = true}));
  const ClassificationMetrics m = ClassFigures(result.evaluation);
  EXPECT_THAT(
      Figures({m.accuracy, m.zero_one_error, m.log_loss, result.evaluation.mean_loss, m.brier_score,
               m.roc_auc, m.pr_auc, m.macro_f1}),
      Near({9 / 11.5, 2.5 / 11.5, 0.5096083385281589, 0.5096083385281589, 0.17357701447237622,
            0.761904761904762, 0.8380952380952381, 0.7667342799188641}));
  const ClassMetrics& p = m.classes.at(1);
  EXPECT_THAT(Figures({p.support, p.precision, p.recall, p.f1, p.false_positive_rate}),
              Near({7, 0.8, 6.0 / 7, 0.827586206896552, 1.0 / 3}));
  const Curve curve = p.curve.value_or(Curve());
  EXPECT_THAT(curve.false_positive_rates, Near({0, 2.0 / 9, 3.0 / 9, 7.0 / 9, 1}));
  EXPECT_THAT(curve.true_positive_rates, Near({2.0 / 7, 2.0 / 7, 6.0 / 7, 1, 1}));
  EXPECT_NEAR(curve.thresholds.at(2), 0.622459331201855, 1e-12);
  ASSERT_EQ(m.calibration.size(), 5U);
  EXPECT_THAT(
      (Values{m.calibration[2].predicted, m.calibration[2].observed, m.calibration[2].count}),
      Near({0.622459331201855, 4 / 4.5, 4.5}));
  EXPECT_EQ(Tabulate(m.confusion.size(), [&](int i) { return m.confusion[i].count; }),
            (Values{3, 1.5, 1, 6}));
  const ClassificationMetrics constant = ClassFigures(result.baseline);
  EXPECT_THAT(Figures({constant.log_loss, constant.roc_auc, constant.pr_auc}),
              Near({std::log(2), 0.5, 7 / 11.5}));
}

TEST(Evaluate, MatchesScikitLearnOnThreeClasses) {
  const ClassificationMetrics m =
      ClassFigures(Must(Evaluated(ScoresAsGiven(3),
                                  {Num("a", {2, 0, 0, 1, 0, 1, 0}), Num("b", {0, 1, 0, 2, 1, 0, 2}),
                                   Num("c", {0, 0, 3, 0, 2, 0.5, 1}),
                                   Str("y", {"a", "b", "c", "a", "b", "c", "b"})}))
                       .evaluation);
  EXPECT_THAT(Figures({m.accuracy, m.log_loss, m.brier_score, m.roc_auc, m.pr_auc, m.macro_f1,
                       m.share_kl_divergence, m.share_cross_entropy}),
              Near({4.0 / 7, 0.7555714286499676, 0.47761835046111994, 0.8638888888888889,
                    0.7685185185185185, 5.0 / 9, 0.015740195280324817, 1.0947324031579082}));
}

TEST(Evaluate, DecidesAndChargesByTheGivenCosts) {
  // A missed "p" costs 4, so "p" is said from a probability of 0.2: for all rows but the first.
  const auto result =
      Must(Evaluated(ScoresAsGiven(1), TiedScores(), {{"w"}, Decision{{}, {{"p", "n", 4}}}}));
  EXPECT_THAT(Figures({ClassFigures(result.evaluation).expected_cost,
                       ClassFigures(result.baseline).expected_cost}),
              Near({3.5 / 11.5, 4.5 / 11.5}));
}

TEST(Evaluate, TakesAnEditedBaselineShareAsAtMostOne) {
  Model model = ScoresAsGiven(1);
  model.baseline = {0.5, 1e308};
  const Evaluation baseline = Must(Evaluated(model, TiedScores())).baseline;
  EXPECT_THAT(Figures({ClassFigures(baseline).log_loss}), Near({std::log(2) / 2}));
}

TEST(Evaluate, RanksByScoreWithoutProbabilities) {
  const Evaluation evaluation =
      Must(Evaluated(ScoresAsGiven(1, LossKind::kHinge), TiedScores(), {{"w"}})).evaluation;
  const ClassificationMetrics m = ClassFigures(evaluation);
  EXPECT_THAT(Figures({evaluation.mean_loss, m.roc_auc, m.log_loss}),
              Near({0.5869565217391305, 0.761904761904762, -1}));
  EXPECT_THAT(UndefinedIn(evaluation), testing::Contains("log_loss/"));
}

TEST(Evaluate, SurvivesRowsOfOneClass) {
  const Evaluation evaluation =
      Must(Evaluated(ScoresAsGiven(1), {Num("a", {-1, -2}), Str("y", {"n", "n"})})).evaluation;
  EXPECT_EQ(ClassFigures(evaluation).accuracy, 1);
  EXPECT_EQ(UndefinedIn(evaluation),
            (Words{"false_positive_rate/n", "precision/p", "recall/p", "f1/p", "roc_auc/n",
                   "roc_auc/p", "pr_auc/p", "roc_auc/", "pr_auc/"}));
}

TEST(Evaluate, NamesUnknownLabelsAndRefusesToCountNothing) {
  const auto error = [](const Words& labels) {
    return ErrorOf(Evaluated(ScoresAsGiven(1), {Num("a", {1, 2, 3}), Str("y", labels)}));
  };
  EXPECT_THAT(error({"n", "p.", "n."}), Mentions({"'p.', 'n.'", "row 2", "'n', 'p'"}));
  EXPECT_THAT(error(Words(3, "<gap>")), Mentions({"nothing to evaluate"}));
}

TEST(Evaluate, ThinsCurvesAndListsWithThousandsOfClasses) {
  const Words classes = Tabulate(1500, [](int k) { return fmt::format("{:0400}", k); });
  ClassificationTally tally(classes, 1, false);
  for (size_t row = 0; row < 1500; ++row) {
    tally.Add(row % 750, row / 2, Values(classes.size(), 1.0 * row), 1);
  }
  std::vector<UndefinedMetric> undefined;
  const ClassificationMetrics m = tally.Finish(DecisionRule(), true, undefined);
  for (size_t k = 0; k < 750; ++k) {
    const Curve curve = m.classes[k].curve.value_or(Curve());
    ASSERT_LE(curve.thresholds.size(), 20U);
    ASSERT_GE(curve.thresholds.size(), 5U);
    ASSERT_EQ(curve.false_positive_rates.back(), 1);
  }
  EXPECT_LT(m.confusion.size() * 800, 1'000'000U);
  EXPECT_EQ(std::ranges::count(undefined, "confusion", &UndefinedMetric::metric), 1);
  EXPECT_LT(undefined.size(), 2'020U);
}

}  // namespace
}  // namespace linserve::samples
