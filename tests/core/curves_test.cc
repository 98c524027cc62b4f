#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <oneapi/tbb/task_arena.h>

#include "core/model/effects.h"
#include "core/model/predict.h"
#include "tests/core/training_case.h"

namespace linserve {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Four independent inputs from -2 to 2, and normal noise.
struct CurveRows {
  CurveRows(Index rows, uint64_t seed) : random(seed) {
    std::uniform_real_distribution<double> uniform(-2, 2);
    std::normal_distribution<double> normal;
    for (Eigen::ArrayXd* x : {&a, &b, &c, &d}) {
      *x = Eigen::ArrayXd::NullaryExpr(rows, [&] { return uniform(random); });
    }
    noise = Eigen::ArrayXd::NullaryExpr(rows, [&] { return normal(random); });
  }

  std::vector<Column> With(const Eigen::ArrayXd& y) const {
    return {NumberColumn("a", a), NumberColumn("b", b), NumberColumn("c", c), NumberColumn("d", d),
            NumberColumn("y", y)};
  }
  Eigen::ArrayXd Additive() const { return (2 * a).sin() + b.abs(); }

  std::mt19937_64 random;
  Eigen::ArrayXd a, b, c, d, noise;
};

Spec AutomaticSpec(LossKind loss = LossKind::kUnspecified) {
  Spec spec = SpecAt({}, loss);
  spec.features.automatic = true;
  return spec;
}

std::vector<std::string> PairsOf(const Model& model) {
  std::vector<std::string> pairs;
  for (const TermImportance& term : model.summary.terms) {
    if (term.term.find(':') != std::string::npos) pairs.push_back(term.term);
  }
  return pairs;
}

double RootMeanSquare(const Eigen::ArrayXd& errors) { return std::sqrt(errors.square().mean()); }

TEST(AutomaticFeatures, RecoverKnownCurvesAndFindNoPairInAdditiveData) {
  const CurveRows rows(3000, 1);
  const Model model = Fitted(rows.With(rows.Additive() + 0.3 * rows.noise), AutomaticSpec());
  EXPECT_THAT(PairsOf(model), IsEmpty());
  const Effect sine = ListEffects(model).at(1);
  ASSERT_EQ(sine.term, "a");
  size_t in_band = 0;
  for (size_t j = 0; j < sine.values.size(); ++j) {
    if (sine.shares[j] == 0) continue;  // a knot beyond the rows
    const double error = sine.values[j] - std::sin(2 * sine.axes[0].knots[j]);
    EXPECT_LT(std::abs(error), 0.15);
    in_band += std::abs(error) < 3 * sine.errors[j] ? 1 : 0;
  }
  EXPECT_GT(in_band, 0.8 * static_cast<double>(sine.values.size()));
  const CurveRows fresh(1000, 2);
  EXPECT_LT(RootMeanSquare(ScoresOf(model, fresh.With(fresh.noise)).array() - fresh.Additive()),
            0.05);
  const Candidate chosen =
      *std::ranges::find(model.summary.validation.value().candidates, true, &Candidate::chosen);
  EXPECT_NEAR(chosen.validation_error, 0.09, 3 * chosen.validation_spread);
}

TEST(AutomaticFeatures, FindAPlantedPairOfColumnsThatDoNothingAlone) {
  const CurveRows rows(3000, 3);
  const auto truth = [](const CurveRows& r) -> Eigen::ArrayXd { return r.Additive() + r.c * r.d; };
  const Model model = Fitted(rows.With(truth(rows) + 0.3 * rows.noise), AutomaticSpec());
  EXPECT_THAT(PairsOf(model), ElementsAre("c:d"));
  const CurveRows fresh(1000, 4);
  EXPECT_LT(RootMeanSquare(ScoresOf(model, fresh.With(fresh.noise)).array() - truth(fresh)), 0.1);
}

TEST(AutomaticFeatures, GiveEachWholeNumberCodeItsOwnValue) {
  CurveRows rows(4000, 5);
  rows.a = ((rows.a + 2) * 100).floor();
  const Eigen::ArrayXd truth = (rows.a * rows.a * 12.9898).sin();
  const std::vector<Column> columns = rows.With(truth + 0.2 * rows.noise);
  EXPECT_LT(RootMeanSquare(ScoresOf(Fitted(columns, AutomaticSpec()), columns).array() - truth),
            0.1);
}

TEST(AutomaticFeatures, FitTheLogOfAMeanCountWithItsExposure) {
  CurveRows rows(4000, 6);
  const Eigen::ArrayXd exposure = rows.noise.exp();
  const Eigen::ArrayXd counts = (rows.Additive().exp() * exposure).unaryExpr([&](double mean) {
    return static_cast<double>(std::poisson_distribution<int>(mean)(rows.random));
  });
  std::vector<Column> columns = rows.With(counts);
  columns.push_back(NumberColumn("years", exposure));
  Spec spec = AutomaticSpec(LossKind::kPoisson);
  spec.exposure_column = "years";
  const Model model = Fitted(columns, spec);
  EXPECT_LT(RootMeanSquare(ScoresOf(model, columns).array() - rows.Additive()), 0.08);
}

TEST(AutomaticFeatures, SeparateRingsBySoftmaxOnAnyNumberOfThreads) {
  const CurveRows rows(5000, 7);
  std::vector<Column> columns = rows.With(rows.noise);
  columns.back() = LevelColumn(
      "y", (rows.a.square() + rows.b.square() + 0.2 * rows.noise).max(0).sqrt().min(2).floor());
  const Model model = Fitted(columns, AutomaticSpec());
  EXPECT_GT(model.summary.training_metrics.at("accuracy"), 0.92);
  tbb::task_arena(1).execute(
      [&] { EXPECT_EQ(Fitted(columns, AutomaticSpec()).coefficients, model.coefficients); });
}

TEST(AutomaticFeatures, GiveThePlainModelAndSaySoWhereItIsBest) {
  const CurveRows rows(2000, 8);
  for (const double noise : {0, 1}) {
    const std::vector<Column> columns = rows.With(rows.a - 2 * rows.b + noise * rows.noise);
    const Model model = Fitted(columns, AutomaticSpec());
    EXPECT_THAT(WarningText(model, WarningReason::kCurvesDidNotHelp), HasSubstr("plain model"));
    EXPECT_EQ(model.coefficients, Fitted(columns, SpecAt({})).coefficients);
  }
}

TEST(AutomaticFeatures, PickTheFewColumnsThatMatterFromAWideTable) {
  const auto table = [](uint64_t seed) {
    const CurveRows rows(600, seed);
    std::vector<Column> columns = rows.With(rows.Additive() + rows.a * rows.b + 0.3 * rows.noise);
    for (uint64_t j = 0; j < 300; ++j) {
      columns.push_back(NumberColumn("n" + std::to_string(j), CurveRows(600, 1000 * seed + j).a));
    }
    return columns;
  };
  const Model model = Fitted(table(14), AutomaticSpec());
  const CurveRows fresh(600, 15);
  const Eigen::ArrayXd truth = fresh.Additive() + fresh.a * fresh.b;
  EXPECT_LT(RootMeanSquare(ScoresOf(model, table(15)).array() - truth), 0.2);
}

// A column that names each group predicts the groups' own rows, and no new group's.
TEST(AutomaticFeatures, AreValidatedOnWholeGroups) {
  CurveRows rows(2000, 9);
  rows.c = (rows.c * 25).floor();
  std::vector<Column> columns = rows.With(rows.Additive() + (rows.c * rows.c * 12.9898).sin());
  columns.push_back(NumberColumn("group", rows.c));
  Spec spec = AutomaticSpec();
  const auto error = [&] {
    const std::vector<Candidate> all = Fitted(columns, spec).summary.validation.value().candidates;
    return std::ranges::find(all, true, &Candidate::chosen)->validation_error;
  };
  EXPECT_LT(error(), 0.05);
  spec.validation.group_column = "group";
  EXPECT_GT(error(), 0.25);
}

TEST(AutomaticFeatures, StopWhenCancelledAndKeepToTheMemoryBudget) {
  const CurveRows rows(3000, 10);
  const Table table = TableOf(rows.With(rows.Additive() + rows.c * rows.d));
  std::atomic<bool> fitting = false;
  const TrainContext cancelling{
      .cancelled = [&] { return fitting.load(); },
      .progress = [&](const Progress& progress) { fitting = progress.stage == Stage::kFitting; }};
  EXPECT_EQ(Train(table, AutomaticSpec(), cancelling).status().code(),
            absl::StatusCode::kCancelled);
  const CurveRows many(100'000, 10);
  const Table large = TableOf(many.With(many.Additive()));
  size_t plain = 0;
  const TrainContext measuring{.reserve_memory = [&](size_t bytes) {
    plain = std::max(plain, bytes);
    return absl::OkStatus();
  }};
  EXPECT_TRUE(Train(large, SpecAt({}), measuring).ok());
  const TrainContext tight{.reserve_memory = [&](size_t bytes) {
    return bytes <= plain ? absl::OkStatus() : absl::ResourceExhaustedError("no room");
  }};
  EXPECT_EQ(Train(large, AutomaticSpec(), tight).status().code(),
            absl::StatusCode::kResourceExhausted);
}

TEST(PlainFit, SaysWhenCurvesWouldClearlyHelp) {
  const CurveRows rows(3000, 11);
  EXPECT_GT(Fitted(rows.With(rows.Additive() + rows.noise), SpecAt({})).summary.curve_gain, 0.2);
  EXPECT_EQ(Fitted(rows.With(rows.a + rows.noise), SpecAt({})).summary.curve_gain, 0);
}

TEST(Monotone, HoldsForTheWholeScoreAtEveryInput) {
  const std::vector<std::vector<FeatureMapSpec>> choices = {
      {},
      {{{"a", "b"}, SplineSpec()}},
      {{{"a"}, BinsSpec()}, {{"c", "a"}, InteractionSpec()}, {{"a", "b"}, InteractionSpec()}}};
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const CurveRows rows(600, seed);
    const Eigen::ArrayXd y =
        rows.Additive() + rows.a * (rows.c + rows.b) + 2 * rows.c.abs() + rows.noise;
    Spec spec = seed % 4 == 3 ? AutomaticSpec() : SpecAt({seed % 8 < 4 ? 0 : 1e-3});
    if (seed % 4 < 3) spec.features.maps = choices[seed % 4];
    spec.features.increasing = {"a"};
    spec.features.decreasing = {"b"};
    const Model model =
        Fitted(rows.With(seed < 8 ? y : Eigen::ArrayXd((y > 3).cast<double>())), spec);
    EXPECT_TRUE(model.summary.converged) << seed;
    CurveRows at(2000, seed + 100);
    at.a *= 2;
    at.b *= 2;
    const Vector before = ScoresOf(model, at.With(at.noise));
    at.a += at.noise.max(0);
    at.b += at.noise.min(0);
    EXPECT_GE((ScoresOf(model, at.With(at.noise)) - before).minCoeff(), -1e-12) << seed;
  }
}

// Isotonic regression pools neighbours that are out of order.
TEST(Monotone, ASplineWithAKnotAtEachValueIsIsotonicRegression) {
  const std::vector<Column> columns = {NumberColumn("x", Vector{{1, 2, 3, 4, 5}}),
                                       NumberColumn("y", Vector{{1, 5, 3, 1, 8}})};
  Spec spec = SpecAt({0});
  spec.features = {.maps = {{{"x"}, SplineSpec{{5}}}}, .increasing = {"x"}};
  EXPECT_TRUE(ScoresOf(Fitted(columns, spec), columns).isApprox(Vector{{1, 3, 3, 3, 8}}, 1e-6));
}

TEST(Monotone, AnAutomaticCurveStillFollowsTheData) {
  const CurveRows rows(3000, 12);
  const Eigen::ArrayXd truth = (3 * rows.a).tanh() + rows.b.abs();
  Spec spec = AutomaticSpec();
  spec.features.increasing = {"a"};
  const std::vector<Column> columns = rows.With(truth + 0.3 * rows.noise);
  EXPECT_LT(RootMeanSquare(ScoresOf(Fitted(columns, spec), columns).array() - truth), 0.05);
}

TEST(Monotone, IsRefusedWhereAnotherFeatureCouldUndoIt) {
  const CurveRows rows(50, 13);
  Spec spec = SpecAt({1});
  spec.features = {.maps = {{{}, PolynomialSpec{{2}}}}, .increasing = {"a"}};
  EXPECT_THAT(std::string(Train(TableOf(rows.With(rows.noise)), spec, {}).status().message()),
              HasSubstr("'a': it is in a polynomial"));
}

}  // namespace
}  // namespace linserve
