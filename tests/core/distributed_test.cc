// A fit from merged sums must be the fit that the rows in one table give.

#include <cmath>
#include <string>

#include <gmock/gmock.h>

#include "core/distributed/coordinator.h"
#include "core/model/predict.h"
#include "tests/core/random_problem.h"
#include "tests/core/training_case.h"

namespace linserve {
namespace {

using testing::HasSubstr;

// Skewed parts, one of them empty and one a single row.
absl::StatusOr<PassSum> SumInParts(const Pass& pass, const Table& table) {
  RETURN_IF_ERROR(CheckPass(pass, {}));
  const std::vector<size_t> cuts = {0, 1, 1, table.rows() / 10, table.rows() / 4, table.rows()};
  PassSum total;
  for (size_t part = 0; part + 1 < cuts.size(); ++part) {
    const Table rows = table.Slice(cuts[part], cuts[part + 1] - cuts[part]);
    ASSIGN_OR_RETURN(PassSum sum, SumRows(pass, rows, 0, {}));
    RETURN_IF_ERROR(CheckSum(pass, sum));
    RETURN_IF_ERROR(MergeSums(pass, total, std::move(sum), {}));
  }
  // The codec joins a sample's tables.
  if (pass.kind == PassKind::kSample) {
    ASSIGN_OR_RETURN(PassSum whole, SumRows(pass, table, 0, {}));
    total.sample = std::move(whole.sample);
  }
  return total;
}

absl::StatusOr<Model> TrainInParts(const Table& table, const Spec& spec, RunPass run = {}) {
  if (!run) run = [&](const Pass& pass) { return SumInParts(pass, table); };
  ASSIGN_OR_RETURN(const PassSum survey, SumInParts({PassKind::kSurvey, spec}, table));
  return TrainDistributed(spec, survey, run);
}

std::string RefusalInParts(const Table& table, const Spec& spec, const RunPass& run = {}) {
  return std::string(TrainInParts(table, spec, run).status().message());
}

template <typename Spell>
Column SpelledColumn(const std::string& name, Index rows, const Spell& spell) {
  std::vector<std::string> cells;
  std::vector<int32_t> codes;
  for (Index i = 0; i < rows; ++i) {
    cells.push_back(spell(i));
    codes.push_back(static_cast<int32_t>(i));
  }
  return {name, Strings{cells, codes}};
}

// Every type of column, with gaps and weights. `words` sets the width.
std::vector<Column> MixedColumns(int classes, Index words = 12, Index rows = 400) {
  RandomNumbers random(7);
  Matrix m = random.Normal(rows, 8);
  std::vector<int64_t> times;
  for (auto row : m.rowwise()) {
    row[2] = static_cast<double>(random.Below(4));
    row[3] = 2 * row[3] + row[0] - row[1] + row[2] / 2;
    if (classes > 0) row[3] = std::clamp<double>(std::round(row[3] / 2), 0, classes - 1);
    row[4] = static_cast<double>(random.Below(4)) / 3;
    row[0] += 1e6;
    if (random.Below(5) == 0) row[1] = NAN;
    if (random.Below(50) == 0) row[3] = NAN;
    times.push_back(int64_t{3'600'000'000} * static_cast<int64_t>(random.Below(500)));
  }
  const auto sentence = [&](Index) {
    std::string text;
    for (int word = 0; word < 20; ++word) text += "w" + std::to_string(random.Below(words)) + " ";
    return text;
  };
  const Coefficients vectors = m.rightCols(2);
  return {NumberColumn("x", m.col(0)),
          NumberColumn("gappy", m.col(1)),
          LevelColumn("level", m.col(2)),
          NumberColumn("y", m.col(3)),
          NumberColumn("w", m.col(4)),
          NumberColumn("z", m.col(5)),
          {"v", DenseVectors{2, std::vector<double>(vectors.data(), vectors.data() + 2 * rows)}},
          {"when", Integers{Integers::Kind::kTimestamp, times}},
          SpelledColumn("text", rows, sentence),
          SpelledColumn("id", rows, [](Index i) { return "id" + std::to_string(i); })};
}

struct PartsCase {
  const char* name;
  int classes;
  LossKind loss;
  double lambda;
  const char* solver;
  Index words = 12;
  double l1_ratio = 0;
  // The derived column has the gaps of its operand, so their two indicators are dependent.
  bool derived = true;
};

class DistributedTest : public testing::TestWithParam<PartsCase> {};

TEST_P(DistributedTest, PartsGiveTheModelOfTheWhole) {
  const PartsCase& given = GetParam();
  std::vector<Column> columns = MixedColumns(given.classes, given.words);
  Spec spec = SpecAt({given.lambda}, given.loss);
  if (given.loss == LossKind::kHuber) spec.loss.delta = 1;
  if (given.loss == LossKind::kNegativeBinomial) spec.loss.theta = 2;
  const Buffer<double> y = std::get<Numbers>(columns[3].cells).values;
  const Eigen::Map<const Eigen::ArrayXd> values(y.data(), std::ssize(y));
  if (TraitsOf(given.loss).logit_link)
    columns[3] = NumberColumn("y", (values / 4).unaryExpr(&Sigmoid).matrix());
  if (TraitsOf(given.loss).log_link) {
    columns[3] = NumberColumn("y", (values / 4).exp().matrix());
    columns.push_back(NumberColumn("years", Vector::LinSpaced(values.size(), 0.5, 2)));
    spec.exposure_column = "years";
  }
  spec.task = given.classes > 0 ? Task::kClassification : Task::kRegression;
  spec.weight_column = "w";
  spec.loss.balance_classes = given.classes == 3;
  spec.penalty.l1_ratio = given.l1_ratio;
  spec.solver.tolerance = 1e-12;
  spec.inputs.missing_markers = {"d"};
  if (given.derived) spec.features.derived = {{"product", Operation::kProduct, "z", "gappy"}};
  spec.features.maps = {{{"z"}, PolynomialSpec{{3}}}, {{"gappy"}, GaussianSpec{{3}}}};
  const Model whole = Fitted(columns, spec);
  const absl::StatusOr<Model> parts = TrainInParts(TableOf(columns), spec);
  ASSERT_TRUE(parts.ok()) << parts.status();

  EXPECT_THAT(parts->summary.solver, HasSubstr(given.solver));
  EXPECT_TRUE(parts->summary.converged);
  EXPECT_EQ(parts->features.Names(), whole.features.Names());
  EXPECT_EQ(parts->classes, whole.classes);
  EXPECT_EQ(parts->summary.rows, whole.summary.rows);
  EXPECT_NEAR(parts->summary.objective, whole.summary.objective, 1e-9);
  EXPECT_LT((ScoresOf(*parts, columns) - ScoresOf(whole, columns)).cwiseAbs().maxCoeff(), 1e-4);
  // No sum gives the best constant of these two, so the parts' baseline is the mean or the rate.
  const bool same_baseline =
      given.loss != LossKind::kHuber && given.loss != LossKind::kNegativeBinomial;
  Spec of_mean = spec;
  of_mean.loss = {given.loss == LossKind::kHuber ? LossKind::kSquared : LossKind::kPoisson};
  EXPECT_THAT(parts->baseline,
              testing::Pointwise(testing::DoubleNear(1e-12),
                                 (same_baseline ? whole : Fitted(columns, of_mean)).baseline));
  for (const auto& [name, value] : whole.summary.training_metrics) {
    // The explained deviance is a share of the baseline's.
    if (name == "deviance_explained" && given.loss == LossKind::kNegativeBinomial) continue;
    EXPECT_NEAR(parts->summary.training_metrics.at(name), value,
                same_baseline || name == "mean_loss" ? 1e-6 : 1e-3)
        << name;
  }
  EXPECT_THAT(WarningText(*parts, WarningReason::kIdColumn), HasSubstr("'id'"));
  ASSERT_EQ(parts->uncertainty.has_value(), whole.uncertainty.has_value());
  for (size_t j = 0; whole.uncertainty && j < whole.uncertainty->std_errors.size(); ++j) {
    const double error = whole.uncertainty->std_errors[j];
    EXPECT_THAT(parts->uncertainty->std_errors[j],
                testing::NanSensitiveDoubleNear(error, std::isnan(error) ? 0 : 1e-6 * error));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Losses, DistributedTest,
    testing::Values(PartsCase{"Ridge", 0, LossKind::kSquared, 0.01, "Cholesky"},
                    PartsCase{"LeastSquares", 0, LossKind::kSquared, 0, "Cholesky", 30, 0, false},
                    PartsCase{"DependentColumns", 0, LossKind::kSquared, 0, "QR", 30},
                    PartsCase{"Lasso", 0, LossKind::kSquared, 0.02, "proximal", 12, 1},
                    PartsCase{"WideRidge", 0, LossKind::kSquared, 0.01, "Newton-CG", 9000},
                    PartsCase{"Poisson", 0, LossKind::kPoisson, 0, "Newton", 30, 0, false},
                    PartsCase{"GammaLasso", 0, LossKind::kGamma, 0.01, "proximal", 12, 1},
                    PartsCase{"Tweedie", 0, LossKind::kTweedie, 0, "Newton", 30, 0, false},
                    PartsCase{"NegativeBinomial", 0, LossKind::kNegativeBinomial, 0, "Newton", 30,
                              0, false},
                    PartsCase{"Binomial", 0, LossKind::kBinomial, 0, "Newton", 30, 0, false},
                    PartsCase{"Huber", 0, LossKind::kHuber, 0, "Newton", 30, 0, false},
                    PartsCase{"FreeSoftmax", 3, LossKind::kLogistic, 0, "Newton", 30, 0, false},
                    PartsCase{"Logistic", 2, LossKind::kLogistic, 0.01, "Newton"},
                    PartsCase{"FreeLogistic", 2, LossKind::kLogistic, 0, "Newton"},
                    PartsCase{"ElasticNet", 2, LossKind::kLogistic, 0.01, "proximal", 12, 0.5},
                    PartsCase{"Exponential", 2, LossKind::kExponential, 0.01, "Newton"},
                    PartsCase{"OneVsAll", 3, LossKind::kSquaredHinge, 0.01, "Newton"},
                    PartsCase{"SquaredClassifier", 3, LossKind::kSquared, 0.01, "Cholesky"},
                    PartsCase{"Softmax", 3, LossKind::kLogistic, 0.01, "Newton"},
                    PartsCase{"BroadSoftmax", 3, LossKind::kLogistic, 0.01, "L-BFGS", 350},
                    PartsCase{"WideSoftmax", 3, LossKind::kLogistic, 0.01, "Newton-CG", 9000}),
    [](const auto& info) { return info.param.name; });

TEST(DistributedFit, KeepsEveryDigitOfAnIllConditionedPolynomial) {
  const Vector x = Vector::LinSpaced(60, 10, 12);
  const std::vector<Column> columns = {NumberColumn("x", x), NumberColumn("y", x.array().sin())};
  Spec spec = SpecAt({0});
  spec.features.maps = {{{"x"}, PolynomialSpec{{8}}}};
  const Model whole = Fitted(columns, spec);
  const Model parts = TrainInParts(TableOf(columns), spec).value();
  for (size_t j = 0; j < whole.coefficients.size(); ++j) {
    EXPECT_NEAR(parts.coefficients[j] / whole.coefficients[j], 1, 1e-6);
  }
}

TEST(DistributedFit, PartsGiveTheKnotsAndBinsOfTheWhole) {
  const Matrix m = RandomNumbers(2).Normal(6000, 2);
  const std::vector<Column> columns = {NumberColumn("x", m.col(0)), NumberColumn("z", m.col(1)),
                                       NumberColumn("y", m.col(0).cwiseProduct(m.col(1)))};
  Spec spec = SpecAt({0.01});
  spec.features.maps = {
      {{"x"}, SplineSpec()}, {{"z"}, BinsSpec()}, {{"x", "z"}, InteractionSpec()}};
  const Model whole = Fitted(columns, spec);
  const Model parts = TrainInParts(TableOf(columns), spec).value();
  EXPECT_EQ(parts.features.Names(), whole.features.Names());
  EXPECT_THAT(parts.coefficients,
              testing::Pointwise(testing::DoubleNear(1e-8), whole.coefficients));
}

// A curve, a pair, and a category that a sample sees too little of.
std::vector<Column> CurvedColumns(const std::string& kind, uint64_t seed, Index rows) {
  constexpr size_t kLevels = 600;
  const Vector effects = RandomNumbers(1).Normal(kLevels, 1) * 0.5;
  RandomNumbers random(seed);
  const Matrix m = random.Normal(rows, 4);
  std::vector<size_t> levels;
  Vector y(rows);
  for (Index i = 0; i < rows; ++i) {
    const size_t level = levels.emplace_back(random.Below(1 + random.Below(kLevels)));
    const double score = effects[static_cast<Index>(level)] + m(i, 0) +
                         (kind == "straight" ? 0 : std::sin(2 * m(i, 1)) + m(i, 1) * m(i, 2) / 2);
    y[i] = score + m(i, 3);
    if (kind == "product") y[i] = std::exp(score / 2) * (1 + std::tanh(m(i, 3)) / 3);
    if (kind == "two classes") y[i] = y[i] > 0 ? 1 : 0;
    if (kind == "three classes") y[i] = std::clamp(std::round(y[i] / 2), -1.0, 1.0);
  }
  return {NumberColumn("y", y), NumberColumn("a", m.col(0)), NumberColumn("b", m.col(1)),
          NumberColumn("c", m.col(2)),
          SpelledColumn("shop", rows, [&](Index i) { return "s" + std::to_string(levels[i]); })};
}

class AutomaticPartsTest : public testing::TestWithParam<std::string> {};

TEST_P(AutomaticPartsTest, AllRowsBringASamplesTermsToTheErrorOfTheWhole) {
  const std::vector<Column> columns = CurvedColumns(GetParam(), 2, 24'000);
  const std::vector<Column> fresh = CurvedColumns(GetParam(), 3, 30'000);
  const Table table = TableOf(columns);
  Spec spec = SpecAt({});
  spec.features.automatic = true;
  if (GetParam().ends_with("classes")) spec.task = Task::kClassification;
  const auto error_of = [&](const Model& model) {
    const Predictions predicted = Predict(model, TableOf(fresh)).value();
    const Buffer<double>& y = std::get<Numbers>(fresh[0].cells).values;
    double sum = 0;
    for (size_t i = 0; i < y.size(); ++i) {
      const size_t classes = model.classes.size();
      if (classes == 0) {
        sum += std::pow(predicted.values[i] - y[i], 2);
        continue;
      }
      const auto label = static_cast<size_t>(y[i] + (classes == 3 ? 1 : 0));
      sum -= std::log(predicted.probabilities[i * classes + label]);
    }
    return model.is_classifier() ? sum / y.size() : std::sqrt(sum / y.size());
  };
  const RunPass run = [&](const Pass& pass) { return SumInParts(pass, table); };
  const PassSum survey = run({PassKind::kSurvey, spec}).value();
  const Model whole = Fitted(columns, spec);
  const absl::StatusOr<Model> parts = TrainDistributed(spec, survey, run, {}, 8000);
  ASSERT_TRUE(parts.ok()) << parts.status();
  EXPECT_EQ(parts->spec.features.automatic, whole.spec.features.automatic);
  EXPECT_EQ(parts->spec.loss.link, whole.spec.loss.link);
  EXPECT_EQ(parts->summary.rows, 24'000);
  EXPECT_TRUE(parts->summary.converged);
  EXPECT_EQ(parts->schema.back().level_count, whole.schema.back().level_count);
  EXPECT_LT(error_of(*parts), 1.01 * error_of(whole));
  // The sample alone would not have done.
  EXPECT_GT(error_of(Train(table.Slice(0, 8000), spec).value()), 1.01 * error_of(whole));
}

INSTANTIATE_TEST_SUITE_P(Targets, AutomaticPartsTest,
                         testing::Values("sum", "product", "straight", "two classes",
                                         "three classes"));

TEST(DistributedFit, ValidationFindsTheDegreeAndAnErrorNearTheNoise) {
  const Matrix m = RandomNumbers(1).Normal(4000, 2);
  const Table table =
      TableOf({NumberColumn("x", m.col(0)), NumberColumn("y", 3 * m.col(0).cwiseAbs2() + m.col(1)),
               NumberColumn("group", (100 * m.col(1)).array().round())});
  Spec spec = SpecAt({});
  spec.inputs.drop = {"group"};
  spec.features.maps = {{{"x"}, PolynomialSpec{{1, 2}}}};
  for (const ValidationSpec& validation :
       {ValidationSpec{}, ValidationSpec{.folds = 3}, {.folds = 3, .group_column = "group"}}) {
    spec.validation = validation;
    const Model model = TrainInParts(table, spec).value();
    const ValidationReport& report = model.summary.validation.value();
    const Candidate& chosen = *std::ranges::find(report.candidates, true, &Candidate::chosen);
    EXPECT_EQ(report.folds, validation.folds.value_or(1));
    EXPECT_THAT(chosen.settings, testing::ElementsAre(MapSetting{"degree", 2}));
    EXPECT_NEAR(chosen.validation_error, 1, 0.15);
    EXPECT_EQ(model.summary.rows, 4000);
  }
}

TEST(DistributedFit, ASampleStartsTheSolverNearTheOptimum) {
  RandomNumbers random(3);
  Matrix m = random.Normal(40'000, 4);
  m.col(3) = (3 * m.leftCols(3).rowwise().sum() + 2 * m.col(3)).cwiseSign().cwiseMax(0);
  for (const double far : {1.0, 1e7}) {
    // The sample is likely to miss this row, on which its fit is then very wrong.
    if (far > 1) m.row(0) = Eigen::RowVector4d(far, -far / 2, 0, 0);
    const std::vector<Column> columns = {NumberColumn("a", m.col(0)), NumberColumn("b", m.col(1)),
                                         NumberColumn("c", m.col(2)), NumberColumn("y", m.col(3))};
    const Table table = TableOf(columns);
    const Spec spec = SpecAt({1e-5}, LossKind::kLogistic);
    std::vector<size_t> passes;
    for (const bool sampled : {true, false}) {
      size_t& count = passes.emplace_back();
      const auto model = TrainInParts(table, spec, [&](Pass pass) {
        if (!sampled) pass.sample_share = 0;
        count += pass.kind == PassKind::kLoss ? 1 : 0;
        return SumInParts(pass, table);
      });
      ASSERT_TRUE(model.ok()) << model.status();
      const Model whole = Fitted(columns, spec);
      EXPECT_NEAR(model->summary.objective, whole.summary.objective, 1e-9);
      EXPECT_EQ(model->schema[0].range->most, whole.schema[0].range->most);
    }
    if (far == 1) {
      EXPECT_LE(passes[0] + 2, passes[1]);
    }
  }
}

TEST(DistributedFit, ThePassThatTakesTheLastStepAlsoBringsTheTrainingError) {
  const Table table = TableOf(MixedColumns(2));
  std::vector<PassKind> kinds;
  const auto model =
      TrainInParts(table, SpecAt({0.01}, LossKind::kLogistic), [&](const Pass& pass) {
        kinds.push_back(pass.kind);
        return SumInParts(pass, table);
      });
  ASSERT_TRUE(model.ok()) << model.status();
  std::vector<PassKind> expected = {PassKind::kSummary, PassKind::kMoments};
  expected.insert(expected.end(), model->summary.iterations, PassKind::kLoss);
  expected.push_back(PassKind::kFitTotals);
  EXPECT_EQ(kinds, expected);
}

TEST(DistributedFit, NamesSeparation) {
  const Vector x = Vector::LinSpaced(40, -1, 1);
  const Table table = TableOf({NumberColumn("x", x), NumberColumn("y", x.cwiseSign())});
  EXPECT_THAT(WarningText(TrainInParts(table, SpecAt({0})).value(), WarningReason::kSeparation),
              HasSubstr("'x'"));
}

TEST(DistributedFit, TakesNoThinLevelForTheReference) {
  const Table table =
      TableOf({NumberColumn("y", RandomNumbers(1).Normal(100, 1)),
               SpelledColumn("g", 100, [](Index i) { return std::string(i < 3 ? "a" : "b"); })});
  EXPECT_THAT(TrainInParts(table, SpecAt({0})).value().features.Names(),
              testing::ElementsAre("g=b", "g=a"));
}

TEST(DistributedFit, TellsIdentifiersFromALongTailWithoutCountingEveryCell) {
  const Index rows = 5 * kSurveyedCells;
  const Table table = TableOf(
      {NumberColumn("y", RandomNumbers(1).Normal(rows, 1)),
       SpelledColumn("id", rows, [](Index i) { return "a" + std::to_string(i); }),
       SpelledColumn("tail", rows, [](Index i) { return "a" + std::to_string(i % 2 * i); })});
  const Model model = TrainInParts(table, SpecAt({1})).value();
  ASSERT_EQ(model.schema.size(), 1);
  EXPECT_EQ(model.schema[0].name, "tail");
  EXPECT_EQ(model.schema[0].level_count, rows / 2 + 1);
}

TEST(DistributedFit, RefusesByNameWhatItDoesNotCover) {
  const Table table = TableOf(MixedColumns(3));
  const auto refusal = [&](const auto& change) {
    Spec spec = SpecAt({0.1}, LossKind::kLogistic);
    change(spec);
    return RefusalInParts(table, spec);
  };
  EXPECT_THAT(refusal([](Spec& s) { s.loss.kind = LossKind::kHinge; }), HasSubstr("hinge loss"));
  EXPECT_THAT(refusal([](Spec& s) { s.solver.kind = SolverKind::kSgd; }), HasSubstr("SGD"));
  EXPECT_THAT(refusal([](Spec& s) { s.penalty.l1_ratio = 1; }), HasSubstr("L1 penalty"));
  EXPECT_THAT(refusal([](Spec& s) { s.validation.time_column = "when"; }), HasSubstr("time"));
}

TEST(DistributedFit, AppliesTheTypingRulesOfTheWhole) {
  const Table table = TableOf(
      {NumberColumn("y", Vector::LinSpaced(50, 0, 1)),
       SpelledColumn("n", 50, [](Index i) { return i == 49 ? "oops" : std::to_string(i); })});
  EXPECT_THAT(RefusalInParts(table, SpecAt({1})), HasSubstr("but a row holds 'oops'"));
}

TEST(DistributedFit, EndsWithTheErrorOfAnyPass) {
  const Table table = TableOf(MixedColumns(2));
  for (int failing = 0, passes = 1; failing < passes; ++failing) {
    passes = 0;
    const auto run = [&](const Pass& pass) {
      // A partition that is counted twice or lost changes the number of rows.
      return SumInParts(pass, passes++ == failing ? table.Slice(0, 300) : table);
    };
    const std::string refusal = RefusalInParts(table, SpecAt({0, 0.1}), run);
    if (passes <= failing) break;
    EXPECT_THAT(refusal, HasSubstr("read 300 rows, but the first read 400")) << failing;
    passes = failing + 2;
  }
}

TEST(DistributedFit, RefusesPassesAndSumsOfTheWrongShape) {
  const Table table = TableOf(MixedColumns(3));
  const auto run = [&](const Pass& pass) {
    PassSum sum = SumInParts(pass, table).value();
    PassSum wrong = sum;
    wrong.numbers.push_back(1);
    EXPECT_FALSE(CheckSum(pass, wrong).ok());
    wrong = sum;
    (sum.numbers.empty() ? wrong.summary.columns[0].means : wrong.numbers).back() = NAN;
    EXPECT_FALSE(CheckSum(pass, wrong).ok());
    Pass damaged = pass;
    damaged.classes.resize(1);
    EXPECT_FALSE(CheckPass(damaged, {}).ok());
    damaged = pass;
    damaged.coefficients.push_back(0);
    EXPECT_EQ(CheckPass(damaged, {}).ok(), pass.kind < PassKind::kLoss);
    return sum;
  };
  EXPECT_TRUE(TrainInParts(table, SpecAt({0.1}, LossKind::kLogistic), run).ok());
}

}  // namespace
}  // namespace linserve
