#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "core/drift/counter.h"
#include "core/drift/drift.h"
#include "core/model/predict.h"
#include "tests/core/sample_columns.h"

namespace linserve::samples {
namespace {

// Columns of the kinds that strain a test: skewed, tied, rare, gappy and of many levels.
Columns DriftingRows(size_t rows, uint64_t seed, double shift = 0) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  const auto draw = [&](const auto& cell) { return Tabulate(rows, [&](int) { return cell(); }); };
  const auto levels = [&](const char* name, int count, double power) {
    return Column{name,
                  Strings{Tabulate(count, [](int i) { return "v" + std::to_string(i); }), draw([&] {
                            return static_cast<int32_t>(count * std::pow(uniform(random), power));
                          })}};
  };
  const Values x = draw([&] { return normal(random) + shift; });
  const Values skewed = draw([&] { return std::exp(normal(random)); });
  return {
      Num("x", x),
      Num("skewed", skewed),
      Num("flag", draw([&] { return uniform(random) < 0.02 ? 1.0 : 0.0; })),
      Num("gappy", draw([&] { return uniform(random) < 0.1 ? kGap : uniform(random); })),
      levels("few", 12, 3),
      levels("many", 150, 1),
      Num("y", Tabulate(rows, [&](int i) { return 2 * x[i] + skewed[i] / 2 + normal(random); }))};
}

Drift DriftIn(const Model& model, const Table& table) {
  DriftCounter counter(model, DriftLayout::Of(model));
  EXPECT_EQ(counter.CountAll(table), absl::OkStatus());
  return DriftOf(model, counter.counts, model.schema.size());
}

ColumnDrift DriftOfColumn(const Model& model, const Drift& drift, const std::string& name) {
  for (const ColumnDrift& column : drift.columns) {
    if (model.schema[column.column].name == name) return column;
  }
  throw std::runtime_error("no column " + name);
}

TEST(Drift, AtMostTwoPercentOfBatchesWithNoDriftRaiseAnAlarm) {
  constexpr int kModels = 50;
  const Table largest = TableOf(DriftingRows(100'000, 0));
  std::map<size_t, int> alarms;
  std::map<size_t, int> batches;
  for (int seed = 1; seed <= kModels; ++seed) {
    const Model model = Trained(DriftingRows(seed % 2 == 0 ? 300 : 3000, seed), SpecFor());
    const auto judge = [&](const Table& table) {
      ++batches[table.rows()];
      alarms[table.rows()] += DriftIn(model, table).drifted_columns > 0 ? 1 : 0;
    };
    // Against so many rows, all the noise is the training rows'.
    judge(largest);
    const Table fresh = TableOf(DriftingRows(10'000, 1000 + seed));
    judge(fresh);
    for (const size_t rows : {50, 200, 1000}) {
      for (size_t i = 0; i < 10; ++i) judge(fresh.Slice(i * rows, rows));
    }
  }
  for (const auto& [rows, count] : batches) EXPECT_LE(alarms[rows], count / 50) << rows << " rows";
}

TEST(Drift, HalfADeviationInAThousandRowsIsFoundAndSized) {
  const Model model = Trained(DriftingRows(5000, 1), SpecFor(Task::kRegression, 1e-6));
  for (int seed = 2; seed < 22; ++seed) {
    const Drift drift = DriftIn(model, TableOf(DriftingRows(1000, seed, 0.5)));
    const ColumnDrift& first = drift.columns[0];
    EXPECT_EQ(model.schema[first.column].name, "x");
    EXPECT_TRUE(first.drifted);
    EXPECT_EQ(drift.drifted_columns, 1);
    // Each within 3.5 standard errors. Normal deciles that move so far have a PSI of 0.24.
    EXPECT_NEAR(first.score_shift, 2 * 0.5, 0.25);
    EXPECT_NEAR(first.psi, 0.24 + 0.01, 0.12);
  }
}

TEST(Drift, ASmallChangeInManyRowsIsSignificantButIsNotDrift) {
  const Model model = Trained(DriftingRows(10'000, 1), SpecFor());
  const Drift drift = DriftIn(model, TableOf(DriftingRows(30'000, 2, 0.12)));
  EXPECT_LT(DriftOfColumn(model, drift, "x").p_value, 1e-6);
  EXPECT_EQ(drift.drifted_columns, 0);
}

// Also a text, a vector and a time, and three classes in place of "y" if asked.
Columns DriftingRowsOfEveryType(size_t rows, uint64_t seed, double shift, bool classes) {
  Columns columns = DriftingRows(rows, seed, shift);
  const Buffer<double> y = std::get<Numbers>(columns.back().cells).values;
  if (classes) {
    columns.back() = Str("y", Tabulate(rows, [&](int i) {
                           return std::string(y[i] < 0 ? "a" : y[i] < 2 ? "b" : "c");
                         }));
  }
  columns.push_back(Str("note", Tabulate(rows, [&](int i) {
                          return std::string(y[i] > 2 ? "a very good one" : "a very poor one");
                        })));
  columns.push_back(Sparse("v", 3, Tabulate(3 * rows, [&](int i) { return i % 4 * (1 + shift); })));
  columns.push_back(Ints("when", Tabulate(rows, [](int i) { return int64_t{3'600'000'000} * i; }),
                         Integers::Kind::kTimestamp));
  return columns;
}

// Of each output, or with contributions of each output and column.
Values MeanPrediction(const Model& model, const Columns& columns, bool contributions) {
  const Predictions all =
      Must(Predict(model, TableOf(columns), {.scores = true, .contributions = contributions}));
  const Values& values = contributions ? all.contributions : all.scores;
  Values means(values.size() / all.rows);
  for (size_t i = 0; i < values.size(); ++i) means[i % means.size()] += values[i] / all.rows;
  return means;
}

TEST(Drift, TheColumnsShiftsAreThoseOfTheirContributionsAndAddUpToTheScores) {
  struct Case {
    size_t rows;
    bool classes;
    std::function<void(Spec&)> change;
  };
  const auto nothing = [](Spec&) {};
  const std::vector<Case> cases = {
      {400, false, nothing},
      {400, true, nothing},
      {25'000, false, nothing},  // more than a baseline counts
      {400, false, [](Spec& spec) { spec.features.intercept = false; }},
      {400, true, [](Spec& spec) { spec.loss.balance_classes = true; }},
      {600, false, [](Spec& spec) {
         spec.features.automatic = true;
         spec.penalty = {};
       }}};
  for (const Case& one : cases) {
    SCOPED_TRACE(&one - cases.data());
    Spec spec = SpecFor();
    spec.inputs.columns = {{"note", ColumnType::kText}};
    one.change(spec);
    const Columns before = DriftingRowsOfEveryType(one.rows, 1, 0, one.classes);
    const Columns after = DriftingRowsOfEveryType(300, 2, 0.7, one.classes);
    const Model model = Trained(before, spec);
    EXPECT_EQ(model.drift_baseline.value().rows<one.rows, one.rows> 20'000);
    const Drift drift = DriftIn(model, TableOf(after));
    const auto shifts = [&](bool contributions) {
      Values moved = MeanPrediction(model, after, contributions);
      std::ranges::transform(moved, MeanPrediction(model, before, contributions), moved.begin(),
                             std::minus<>());
      return moved;
    };
    EXPECT_THAT(drift.score_shifts, Near(shifts(false), 1e-9));
    const Values parts = shifts(true);
    double sum = 0;
    for (const ColumnDrift& column : drift.columns) {
      EXPECT_NEAR(column.score_shift, parts[drift.output * model.schema.size() + column.column],
                  1e-9);
      sum += column.score_shift;
    }
    EXPECT_NEAR(sum, drift.score_shifts[drift.output], 1e-9);
    // The texts are all of one length.
    EXPECT_EQ(DriftOfColumn(model, drift, "note").psi, 0);
  }
}

TEST(Drift, MissingUnseenAndOutOfRangeCellsAreCountedAndFlagged) {
  const auto table = [](double far, const char* level, double gap) {
    return Columns{
        Num("flag", Tabulate(200, [&](int i) { return i % 10 == 1 ? far : i % 2; })),
        Str("kind", Tabulate(200,
                             [&](int i) {
                               return std::string(i % 5 == 0 ? level : i % 2 == 0 ? "a" : "b");
                             })),
        Num("size", Tabulate(200, [&](int i) { return i % 4 == 0 ? gap : i % 7; })),
        Num("y", Tabulate(200, [](int i) { return i % 3 * 0.5; }))};
  };
  Spec spec = SpecFor();
  spec.inputs.unseen_levels = UnseenLevels::kRefuse;
  const Model model = Trained(table(1, "a", 3), spec);
  // " A" is another spelling of a known level.
  for (const ColumnDrift& same : DriftIn(model, TableOf(table(1, " A", 3))).columns) {
    EXPECT_EQ(same.psi + same.out_of_range + same.unseen + same.missing, 0);
    EXPECT_NEAR(same.p_value, 1, 1e-6);
  }
  const Drift drift = DriftIn(model, TableOf(table(1000, "new", kGap)));
  EXPECT_EQ(drift.drifted_columns, 3);
  EXPECT_EQ(DriftOfColumn(model, drift, "flag").out_of_range, 0.1);
  EXPECT_EQ(DriftOfColumn(model, drift, "kind").unseen, 0.2);
  EXPECT_EQ(DriftOfColumn(model, drift, "size").missing, 0.25);
  EXPECT_EQ(DriftOfColumn(model, drift, "size").bins.back().label, "(missing)");
}

TEST(Drift, ATextDriftsByItsWordsAndATimeNotByPassing) {
  const auto table = [](int good_in_ten, int64_t first_day) {
    const auto good = [&](int i) { return i * 7 % 10 < good_in_ten; };
    return Columns{
        Str("note",
            Tabulate(500, [&](int i) { return std::string(good(i) ? "so good" : "so poor"); })),
        Ints("when", Tabulate(500, [&](int i) { return (first_day + i) * 86'400'000'000; }),
             Integers::Kind::kTimestamp),
        Num("y", Tabulate(500, [&](int i) { return good(i) ? 2.5 : 0.5; }))};
  };
  Spec spec = SpecFor();
  spec.inputs.columns = {{"note", ColumnType::kText}};
  const Model model = Trained(table(5, 0), spec);
  const Drift drift = DriftIn(model, TableOf(table(8, 550)));
  EXPECT_TRUE(DriftOfColumn(model, drift, "note").drifted);
  EXPECT_EQ(DriftOfColumn(model, drift, "when").out_of_range, 1);
  EXPECT_FALSE(DriftOfColumn(model, drift, "when").drifted);
}

TEST(Drift, ExpectedAccuracyFollowsTheRealOneWithNoLabels) {
  std::mt19937_64 random(1);
  Words labels;
  const auto table = [&](double spread) {
    const Values x =
        Tabulate(8000, [&](int) { return std::normal_distribution(0.0, spread)(random); });
    labels = Tabulate(x.size(), [&](int i) {
      return std::string(std::bernoulli_distribution(1 / (1 + std::exp(-x[i])))(random) ? "p"
                                                                                        : "n");
    });
    return Columns{Num("x", x), Str("y", labels)};
  };
  const Model model = Trained(table(3), SpecFor(Task::kClassification, 1e-6));
  const Table harder = TableOf(table(0.7));
  const std::vector<int32_t> predicted = Must(Predict(model, harder)).labels;
  double accuracy = 0;
  for (size_t i = 0; i < labels.size(); ++i) accuracy += model.classes[predicted[i]] == labels[i];
  accuracy /= static_cast<double>(labels.size());
  EXPECT_NEAR(DriftIn(model, harder).expected_accuracy.value(), accuracy, 0.02);
  EXPECT_GT(model.drift_baseline.value().confidence.value(), accuracy + 0.15);
}

TEST(Drift, ABaselineThatDoesNotFitItsModelIsRefused) {
  const Model sound = Trained(DriftingRows(200, 1), SpecFor());
  ASSERT_EQ(sound.Check(), absl::OkStatus());
  const std::vector<void (*)(DriftBaseline&)> damages = {
      [](DriftBaseline& b) { b.rows = 0; },
      [](DriftBaseline& b) { b.columns.pop_back(); },
      [](DriftBaseline& b) { b.columns[0].counts.push_back(0); },
      [](DriftBaseline& b) { ++b.columns[0].counts[0]; },
      [](DriftBaseline& b) { b.columns[0].edges[1] = b.columns[0].edges[0]; },
      [](DriftBaseline& b) { b.columns[0].edges[1] = kGap; },
      [](DriftBaseline& b) { b.columns[0].least = kInfinite; },
      [](DriftBaseline& b) { b.columns[0].usual_novel = 201; },
      [](DriftBaseline& b) {
        b.columns[0].deviations = {1, 1};
      },
      [](DriftBaseline& b) { std::ranges::reverse(b.columns[4].levels); },
      [](DriftBaseline& b) { b.prediction.edges.push_back(1e9); },
      [](DriftBaseline& b) { b.contributions.pop_back(); },
      [](DriftBaseline& b) { b.contributions[0] = kGap; },
      [](DriftBaseline& b) { b.score_deviations[0] = -1; },
      [](DriftBaseline& b) { b.confidence = 0.5; }};
  for (size_t i = 0; i < damages.size(); ++i) {
    Model model = sound;
    damages[i](model.drift_baseline.value());
    EXPECT_THAT(std::string(model.Check().message()), testing::HasSubstr("drift_baseline")) << i;
  }
}

}  // namespace
}  // namespace linserve::samples
