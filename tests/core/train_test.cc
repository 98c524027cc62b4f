#include "core/train/train.h"

#include <atomic>
#include <cmath>
#include <functional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/coefficients.h"
#include "core/model/predict.h"
#include "tests/core/random_problem.h"
#include "tests/core/training_case.h"

namespace linserve {
namespace {

using testing::HasSubstr;

Vector Values(std::initializer_list<double> values) {
  return Eigen::Map<const Vector>(values.begin(), static_cast<Index>(values.size()));
}

// One in four is positive at x = 0, and three in four at x = 1.
std::vector<Column> TwoByTwo() {
  return {NumberColumn("x", Values({0, 0, 0, 0, 1, 1, 1, 1})),
          LevelColumn("y", Values({0, 0, 0, 1, 0, 1, 1, 1}))};
}

TEST(TrainTest, RidgeSolvesEachTargetInClosedForm) {
  // x has mean 1.5 and variance 1.25, so lambda = 1 on the standardised scale halves each slope.
  const Vector x = Values({0, 1, 2, 3});
  Spec spec = SpecAt({1});
  spec.targets = {"y", "z"};
  const Model model = Fitted(
      {NumberColumn("x", x), NumberColumn("y", 2 * x), NumberColumn("z", 7 - 4 * x.array())}, spec);
  EXPECT_THAT(model.coefficients, testing::Pointwise(testing::DoubleEq(), {1.0, -2.0}));
  EXPECT_THAT(model.intercepts, testing::Pointwise(testing::DoubleEq(), {1.5, 4.0}));
  EXPECT_DOUBLE_EQ(model.summary.objective, (4 + 16) * 1.25 / 4);
  EXPECT_THAT(Worded(model.summary.no_inference), HasSubstr("penalty.lambdas: 0"));
}

TEST(TrainTest, TheLassoSoftThresholdsWhateverTheTargetsSize) {
  const Vector x = Values({-1, -1, 1, 1});
  const Vector z = Values({-1, 1, -1, 1});
  for (const double unit : {1e-140, 1.0, 1e140}) {
    Spec spec = SpecAt({0.5 * unit});
    spec.penalty.l1_ratio = 1;
    const Model model = Fitted(
        {NumberColumn("x", x), NumberColumn("z", z), NumberColumn("y", unit * (2 * x + 0.25 * z))},
        spec);
    EXPECT_NEAR(model.coefficients[0] / unit, 1.5, 1e-12);
    EXPECT_EQ(model.coefficients[1], 0);
  }
}

TEST(TrainTest, AHugeTargetOverflowsNothing) {
  const Vector x = Values({3, 1, 2, 4, 9, 5});
  const Model model = Fitted({NumberColumn("x", x), NumberColumn("y", 1e250 * x)}, SpecAt({}));
  EXPECT_NEAR(model.coefficients[0] / 1e250, 1, 1e-6);
}

TEST(TrainTest, WithoutInterceptOrStandardisingLeastSquaresIsThePseudoinverse) {
  Spec spec = SpecAt({0});
  spec.task = Task::kRegression;
  spec.features = {.intercept = false, .standardize = false};
  // X = u v' with v = (3, 4), and y = 50 u, so X+ y = 50 v / 25.
  const Vector u = Values({1, 3, 2});
  const Model model =
      Fitted({NumberColumn("a", 3 * u), NumberColumn("b", 4 * u), NumberColumn("y", 50 * u)}, spec);
  EXPECT_THAT(model.coefficients, testing::Pointwise(testing::DoubleNear(1e-14), {6.0, 8.0}));
  EXPECT_THAT(WarningText(model, WarningReason::kDependentColumns), HasSubstr("'a', 'b'"));
}

TEST(TrainTest, ADependenceLeavesATinyUnrelatedColumnAlone) {
  RandomNumbers random(1);
  const Matrix r = random.Normal(20, 2);
  Spec spec = SpecAt({0});
  spec.features.standardize = false;
  const Model model = Fitted(
      {NumberColumn("tiny", 1e-20 * r.col(1)), NumberColumn("a", r.col(0)),
       NumberColumn("b", r.col(0).array() + 0.1), NumberColumn("y", 2 * r.col(0) + r.col(1))},
      spec);
  EXPECT_NEAR(model.coefficients[0], 1e20, 1e7);
  EXPECT_NEAR(model.coefficients[1], 1, 1e-12);
  EXPECT_NEAR(model.coefficients[2], 1, 1e-12);
  EXPECT_FALSE(std::isnan(model.uncertainty->std_errors[0]));
  EXPECT_TRUE(std::isnan(model.uncertainty->std_errors[1]));
}

TEST(TrainTest, LogisticStandardErrorsAreWoolfs) {
  const Model model = Fitted(TwoByTwo(), SpecAt({0}));
  EXPECT_NEAR(model.coefficients[0], 2 * std::log(3), 1e-9);
  EXPECT_NEAR(model.uncertainty->std_errors[0], std::sqrt(2 * (1 + 1.0 / 3)), 1e-9);
  EXPECT_NEAR(model.uncertainty->std_errors[1], std::sqrt(1 + 1.0 / 3), 1e-9);
}

TEST(TrainTest, TheExponentialLossFitsHalfTheLogOdds) {
  const Model model = Fitted(TwoByTwo(), SpecAt({0}, LossKind::kExponential));
  EXPECT_NEAR(model.coefficients[0], std::log(3), 1e-9);
  EXPECT_NEAR(Predict(model, TableOf(TwoByTwo()))->probabilities[1], 0.25, 1e-9);
}

TEST(TrainTest, AClassWeightShiftsTheLogOddsOfThePositiveClassNamed) {
  Spec spec = SpecAt({0});
  spec.loss.class_weights = {{"a", 5}};
  spec.loss.positive_class = "a";
  const Model model = Fitted(TwoByTwo(), spec);
  EXPECT_NEAR(model.intercepts[0], std::log(15), 1e-9);
  EXPECT_NEAR(Predict(model, TableOf(TwoByTwo()))->probabilities[0], 15.0 / 16, 1e-9);
}

TEST(TrainTest, LevelsAreTestedAgainstTheFirstAndIntervalsFollowStudentsT) {
  const std::vector<Column> columns = {LevelColumn("g", Values({0, 0, 1, 1})),
                                       NumberColumn("y", Values({1.5, 3.5, 5.5, 7.5}))};
  const Model model = Fitted(columns, SpecAt({0}));
  EXPECT_EQ(WarningText(model, WarningReason::kDependentColumns), "");
  const Coefficient level = ListCoefficients(model)->back();
  EXPECT_DOUBLE_EQ(level.value, 2);
  EXPECT_EQ(level.inference->reference, "g=a");
  EXPECT_DOUBLE_EQ(level.inference->estimate, 4);
  EXPECT_DOUBLE_EQ(level.inference->std_error, std::sqrt(2));
  // With 2 degrees of freedom, P(|T| < t) = t / sqrt(2 + t^2). A new row's variance is 2 (1 + 1/2).
  const double t = std::sqrt(2 / (1 / 0.81 - 1));
  EXPECT_NEAR(Predict(model, TableOf(columns), {.interval_level = 0.9})->upper[0],
              2.5 + t * std::sqrt(3), 1e-12);
}

TEST(TrainTest, QuasiSeparationIsNamedAndOverlapIsNot) {
  RandomNumbers random(6);
  const Vector noise = random.Normal(60, 1);
  Vector flag = Vector::Zero(60);
  flag.head(3).setOnes();
  for (const auto& [loss, classes] :
       {std::pair{LossKind::kLogistic, 2}, {LossKind::kLogistic, 3}, {LossKind::kExponential, 2}}) {
    Vector y(60);
    for (Index i = 0; i < 60; ++i) y[i] = static_cast<double>(i % classes);
    const auto fit = [&, kind = loss] {
      return Fitted({NumberColumn("noise", noise), NumberColumn("flag", flag), LevelColumn("y", y)},
                    SpecAt({0}, kind));
    };
    EXPECT_EQ(WarningText(fit(), WarningReason::kSeparation), "");
    y.head(3).setOnes();
    const std::string warning = WarningText(fit(), WarningReason::kSeparation);
    EXPECT_THAT(warning, HasSubstr("'flag'"));
    EXPECT_THAT(warning, testing::Not(HasSubstr("noise")));
  }
}

TEST(TrainTest, ThePerceptronSeparatesWhatCanBeAndSaysWhenItCannot) {
  RandomNumbers random(8);
  const Matrix x = random.Normal(80, 2);
  const Vector y =
      (x.col(0) + 2 * x.col(1)).unaryExpr([](double v) { return v > 0.5 ? 1.0 : 0.0; });
  const Spec spec = SpecAt({}, LossKind::kPerceptron);
  const Model model =
      Fitted({NumberColumn("a", x.col(0)), NumberColumn("b", x.col(1)), LevelColumn("y", y)}, spec);
  EXPECT_TRUE(model.summary.converged);
  EXPECT_EQ(model.summary.training_metrics.at("accuracy"), 1);
  EXPECT_THAT(WarningText(Fitted(TwoByTwo(), spec), WarningReason::kNotConverged),
              HasSubstr("25%"));
}

TEST(TrainTest, ATotalBesideItsPartsIsALeak) {
  RandomNumbers random(2);
  const Matrix x = random.Normal(50, 3);
  const Model model = Fitted({NumberColumn("a", x.col(0)), NumberColumn("b", x.col(1)),
                              NumberColumn("c", x.col(2)), NumberColumn("y", x.col(0) + x.col(2))},
                             SpecAt({}));
  EXPECT_THAT(WarningText(model, WarningReason::kTargetLeak), HasSubstr("'a', 'c' give"));
}

TEST(TrainTest, CancellingAtAnyMomentEndsTheFitWithoutAModel) {
  RandomNumbers random(3);
  const Matrix x = random.Normal(40, 2);
  const Vector y = (x.col(0) + x.col(1)).cwiseSign().cwiseMax(0);
  const Table table = TableOf({NumberColumn("x", x.col(0)), NumberColumn("y", y)});
  std::vector<Spec> specs = {SpecAt({}),  SpecAt({0}), SpecAt({1, 0.1}, LossKind::kHinge),
                             SpecAt({0}), SpecAt({}),  SpecAt({0.1})};
  specs[2].loss.calibrate = true;
  specs[3].task = specs[4].task = Task::kRegression;
  specs[5].penalty.l1_ratio = 1;
  for (const Spec& spec : specs) {
    absl::Status status = absl::CancelledError();
    int moments = 0;
    for (int allowed = 0; !status.ok(); allowed += 1 + allowed / 8, ++moments) {
      ASSERT_TRUE(absl::IsCancelled(status)) << status;
      std::atomic<int> polls = 0;
      status = Train(table, spec, {.cancelled = [&] { return polls++ >= allowed; }}).status();
    }
    EXPECT_GT(moments, 5);
  }
}

TEST(TrainTest, AnExpansionPastTheMemoryLimitIsRefusedWithItsFeatureCount) {
  RandomNumbers random(3);
  std::vector<Column> columns;
  for (const char* name : {"a", "b", "c", "y"})
    columns.push_back(NumberColumn(name, random.Normal(2000, 1)));
  Spec spec = SpecAt({1});
  spec.features.maps = {{{}, PolynomialSpec{{20}}}};
  const auto reserve = [](size_t bytes) {
    return bytes > 10'000'000 ? ResourceExhausted("the limit is 10 MB") : absl::OkStatus();
  };
  const absl::Status status = Train(TableOf(columns), spec, {.reserve_memory = reserve}).status();
  EXPECT_TRUE(absl::IsResourceExhausted(status));
  EXPECT_THAT(status.ToString(), HasSubstr("1770 features"));  // 23 choose 3, less the constant
}

TEST(TrainTest, LargeFoldsReserveTheWorkingMemoryOfOneSolver) {
  constexpr int kRows = 20'000;
  constexpr int kClasses = 1000;
  RandomNumbers random(3);
  const Vector y = Vector::NullaryExpr(kRows, [](Index row) { return row % kClasses; });
  const Table table = TableOf({NumberColumn("x", random.Normal(kRows, 1)), NumberColumn("y", y)});
  Spec spec = SpecAt({});
  spec.task = Task::kClassification;
  // The first request that includes the solver is refused, so nothing is fitted.
  constexpr size_t kScoreBytes = sizeof(double) * kRows * kClasses;
  size_t asked = 0;
  const auto reserve = [&](size_t bytes) {
    asked = bytes;
    return bytes > 4 * kScoreBytes ? ResourceExhausted("enough") : absl::OkStatus();
  };
  EXPECT_TRUE(absl::IsResourceExhausted(Train(table, spec, {.reserve_memory = reserve}).status()));
  EXPECT_LT(asked, 12 * kScoreBytes);
}

TEST(TrainTest, ABadSpecIsRefusedByName) {
  const std::vector<std::pair<const char*, std::function<void(Spec&)>>> faults = {
      {"negative",
       [](Spec& s) {
         s.penalty.lambdas = {1, -1};
       }},
      {"lambda is nan", [](Spec& s) { s.penalty.lambdas = {NAN}; }},
      {"L1 ratio", [](Spec& s) { s.penalty.l1_ratio = 1.5; }},
      {"tolerance", [](Spec& s) { s.solver.tolerance = 0; }},
      {"learning rate", [](Spec& s) { s.solver.learning_rate = 0.1; }},
      {"softmax",
       [](Spec& s) {
         s.loss = {LossKind::kHinge, Multiclass::kSoftmax};
       }},
      {"calibration", [](Spec& s) { s.loss.calibrate = true; }},
      {"class 'a'",
       [](Spec& s) {
         s.loss.class_weights = {{"a", -1}};
       }},
      {"folds", [](Spec& s) { s.validation.folds = 1; }},
      {"probabilities",
       [](Spec& s) { s.loss.kind = LossKind::kHinge, s.decision.threshold = 0.3; }},
  };
  for (const auto& [cause, spoil] : faults) {
    Spec spec = SpecAt({});
    spoil(spec);
    const absl::Status status = Train(TableOf(TwoByTwo()), spec).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << cause;
    EXPECT_THAT(status.ToString(), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace linserve
