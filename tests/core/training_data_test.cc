#include "core/prepare/training_data.h"

#include <algorithm>
#include <set>

#include "core/validate/folds.h"
#include "tests/core/sample_columns.h"

namespace linserve::samples {
namespace {

constexpr size_t kSampleRows = 40;

absl::StatusOr<TrainingData> ReadData(Columns columns, const Spec& spec = SpecFor(),
                                      const Limits& limits = {}) {
  return ReadTrainingData(TableOf(std::move(columns)), spec, limits);
}

// Neither rising nor related to another column of a different step.
Column Scattered(const std::string& name, int step, size_t rows = kSampleRows) {
  return Num(name, Tabulate(rows, [&](int i) { return 0.5 + i * step % 13; }));
}

absl::StatusOr<TrainingData> ReadBeside(const Column& column, const Spec& spec = SpecFor()) {
  const size_t rows = TableOf({column}).rows();
  return ReadData({column, Scattered("other", 5, rows), Scattered("y", 7, rows)}, spec);
}

template <typename Cell>
ColumnType TypeOfStrings(const Cell& cell) {
  return Must(ReadBeside(Str("s", Tabulate(kSampleRows, cell)))).schema[0].type;
}

TrainingData ReadTarget(const Column& target, const Spec& spec = SpecFor()) {
  return Must(ReadData({target, Scattered("x", 5, TableOf({target}).rows())}, spec));
}

TEST(Typing, TellsCategoriesFromTextAndTimes) {
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("k{}", i % 4); }), ColumnType::kCategory);
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("Mailed check{}", i % 4); }),
            ColumnType::kCategory);
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("ford model{}", i); }), ColumnType::kText);
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("where is my card {}", i % 4); }),
            ColumnType::kText);
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("0{}", 100 + i % 4); }),
            ColumnType::kCategory);
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("{}-01-01", 1980 + i); }),
            ColumnType::kTimestamp);
}

TEST(Typing, DropsIdsAndEmptyColumnsUnlessDeclared) {
  const Column ids = Str("id", Tabulate(kSampleRows, [](int i) { return fmt::format("c-{}", i); }));
  const TrainingData data = Must(ReadBeside(ids));
  EXPECT_EQ(data.spec.inputs.drop, Words{"id"});
  EXPECT_THAT(Said(data.warnings, WarningReason::kIdColumn), Mentions({"'id'"}));
  Spec declared = SpecFor();
  declared.inputs.columns = {{"id", ColumnType::kCategory}};
  EXPECT_EQ(Must(ReadBeside(ids, declared)).schema[0].level_count, kSampleRows);
  EXPECT_THAT(
      Said(Must(ReadBeside(Num("blank", {kGap, kGap}))).warnings, WarningReason::kEmptyColumn),
      Mentions({"'blank'"}));
  EXPECT_THAT(ErrorOf(ReadData({ids, Scattered("y", 7)})),
              Mentions({"no input column is left", "'id'"}));
}

TEST(Typing, CountsEachRowOnceWhateverItWeighs) {
  const auto name = [](int i) { return fmt::format("k{}", i % 20); };
  Spec weighted = SpecFor();
  weighted.weight_column = "w";
  const auto with_weight = [&](double weight) {
    return Must(ReadData({Str("s", Tabulate(20, name)), Scattered("x", 5, 20),
                          Scattered("y", 7, 20), Num("w", Values(20, weight))},
                         weighted));
  };
  EXPECT_EQ(TypeOfStrings(name), ColumnType::kCategory);
  EXPECT_EQ(with_weight(2).spec.inputs.drop, Words{"s"});
  EXPECT_EQ(with_weight(0.01).spec.inputs.drop, Words{"s"});
}

TEST(Typing, RefusesMostlyNumbersNamingTheOddCell) {
  const Column odd = Str("hp", {"130", "95", "n/a", "88"});
  EXPECT_THAT(ErrorOf(ReadBeside(odd)),
              Mentions({"'hp'", "row 3", "'n/a'", "inputs.missing_markers: n/a"}));
  EXPECT_THAT(ErrorOf(ReadBeside(Str("hp", {"1", "2"}))), Mentions({"numbers as strings"}));
  EXPECT_THAT(ErrorOf(ReadData({Str("y", {"1.5", "2", "oops"}), Scattered("x", 5, 3)})),
              Mentions({"target 'y'", "'oops'", "task: "}));
  Spec spec = SpecFor();
  spec.inputs = {.columns = {{"hp", ColumnType::kNumber}}, .missing_markers = {"n/a"}};
  EXPECT_EQ(Must(ReadBeside(odd, spec)).schema[0].type, ColumnType::kNumber);
}

TEST(Typing, RefusesNumbersWithAUnitUnlessTheyAreFew) {
  const auto lengths = Tabulate(kSampleRows, [](int i) { return fmt::format("{}.5 mm", 10 + i); });
  EXPECT_THAT(ErrorOf(ReadBeside(Str("bill", lengths))),
              Mentions({"'bill'", "a unit", "'49.5 mm'", "COLUMN_TYPE_CATEGORY"}));
  EXPECT_THAT(ErrorOf(ReadData({Str("y", lengths), Scattered("x", 5)})),
              Mentions({"target 'y'", "a unit", "task: "}));
  EXPECT_EQ(TypeOfStrings([](int i) { return fmt::format("{} months", 12 + i % 3 * 24); }),
            ColumnType::kCategory);
}

TEST(Typing, RefusesInfinityOnlyInColumnsThatAreUsed) {
  Spec spec = SpecFor();
  spec.inputs.drop = {"v"};
  for (const Column& bad : {Num("v", {1, -kInfinite}), Dense("v", 2, {1, 2, 3, kInfinite}),
                            Sparse("v", 2, {1, 2, 0, kGap})}) {
    EXPECT_THAT(ErrorOf(ReadBeside(bad)), Mentions({"'v', row 2", "infinite"}));
    EXPECT_TRUE(ReadBeside(bad, spec).ok());
  }
}

TEST(Typing, WarnsOfARowCounterButNotOfYears) {
  const auto counter = [](double start) {
    // Every fifth row is held out.
    const Column n =
        Num("n", Tabulate(kSampleRows, [&](int i) { return start + std::floor(i * 1.25); }));
    return Said(Must(ReadBeside(n)).warnings, WarningReason::kRowCounter);
  };
  EXPECT_THAT(counter(1), Mentions({"'n'", "inputs.drop"}));
  EXPECT_EQ(counter(1950), "");
}

TEST(Typing, WarnsOfAColumnThatGivesTheTargetAway) {
  const auto leak = [](const Column& suspect, const Column& target) {
    return Said(Must(ReadData({suspect, Scattered("x", 5, 1000), target})).warnings,
                WarningReason::kTargetLeak);
  };
  const Column amount = Num("y", Tabulate(1000, [](int i) { return i * 7 % 101 * 1e200; }));
  const Column label = Num("y", Tabulate(1000, [](int i) { return i % 2 * 1.0; }));
  const auto state = [](int i) { return std::string(i % 2 ? "closed" : "open"); };
  EXPECT_THAT(leak(Num("z", Tabulate(1000, [](int i) { return 3.0 - i * 7 % 101; })), amount),
              Mentions({"'z'"}));
  EXPECT_THAT(leak(Str("z", Tabulate(1000, state)), label), Mentions({"'z'"}));
  EXPECT_THAT(leak(Num("z", Tabulate(1000, [](int i) { return i % 2 * 9.0 + i % 7; })), label),
              Mentions({"'z'"}));
  // One row outside the sample spoils the pattern.
  EXPECT_EQ(leak(Str("z", Tabulate(1000, [&](int i) { return state(i + (i == 998)); })), label),
            "");
  EXPECT_EQ(leak(Scattered("z", 3, 1000), amount), "");
}

TEST(Targets, ChoosesTheTaskFromTheValues) {
  EXPECT_EQ(ReadTarget(Num("y", {1, 0})).classes, (Words{"0", "1"}));
  EXPECT_EQ(ReadTarget(Ints("y", {1, -1})).classes, (Words{"-1", "1"}));
  EXPECT_EQ(ReadTarget(Ints("y", {1, 0}, Integers::Kind::kBoolean)).classes,
            (Words{"false", "true"}));
  EXPECT_EQ(ReadTarget(Str("y", {"9", "10", "1.0"})).classes, (Words{"1.0", "10", "9"}));
  EXPECT_EQ(ReadTarget(Num("y", {9, 10, 1}), SpecFor(Task::kClassification)).classes,
            (Words{"1", "9", "10"}));
  const TrainingData few = ReadTarget(Num("y", {-1, 0, 1, -1, 0, 1}));
  EXPECT_EQ(few.spec.task, Task::kRegression);
  EXPECT_THAT(Said(few.warnings, WarningReason::kFewTargetValues), Mentions({"task: "}));
}

TEST(Targets, LeavesOutRowsWithoutTargetOrWeight) {
  Spec spec = SpecFor();
  spec.weight_column = "w";
  const auto read = [&](const Values& weights) {
    return ReadData({Str("y", {"b", "<gap>", "a", "z"}), Num("w", weights), Scattered("x", 5, 4)},
                    spec);
  };
  const TrainingData data = Must(read({5, 1, 1, 0}));
  EXPECT_EQ(data.classes, (Words{"a", "b"}));
  EXPECT_EQ(Elements(data.responses.weights), (Values{5, 0, 1, 0}));
  EXPECT_EQ(data.active, (std::vector<uint32_t>{0, 2}));
  EXPECT_THAT(Said(data.warnings, WarningReason::kMissingTarget), Mentions({"1 row", "row 2"}));
  EXPECT_THAT(Said(data.warnings, WarningReason::kRareClass), Mentions({"the class 'a',"}));
  EXPECT_THAT(ErrorOf(read({1, 1, 0, 0})), Mentions({"only one class", "'b'"}));
  EXPECT_THAT(ErrorOf(read({1, 1, -2, 1})), Mentions({"'w', row 3", "negative"}));
  EXPECT_THAT(ErrorOf(read({1, kGap, 1, 1})), Mentions({"'w', row 2", "missing"}));
  EXPECT_THAT(ErrorOf(read({0, 0, 0, 0})), Mentions({"every weight"}));
}

TEST(Targets, RespellsTheSpecsLabelsOrNamesTheUnknownOne) {
  Spec spec = SpecFor();
  spec.loss = {.positive_class = "-1.0", .class_weights = {{"+1", 3}}};
  const TrainingData data = ReadTarget(Num("y", {1, -1}), spec);
  EXPECT_EQ(data.spec.loss.positive_class, "-1");
  EXPECT_EQ(data.spec.loss.class_weights.at("1"), 3);
  EXPECT_THAT(ErrorOf(ReadData({Num("y", {1, 0}), Scattered("x", 5, 2)}, spec)),
              Mentions({"'-1.0'", "'0', '1'"}));
  EXPECT_THAT(ErrorOf(ReadBeside(Num("x", {1, 2}), spec)), Mentions({"TASK_CLASSIFICATION"}));
}

TEST(Targets, NamesTheLimitOnClassesAndLevels) {
  const Columns columns = {Str("y", {"a", "b", "c"}), Str("s", {"p", "q", "r"})};
  EXPECT_THAT(ErrorOf(ReadData(columns, SpecFor(), {.classes = 2})), Mentions({"3 classes"}));
  EXPECT_THAT(ErrorOf(ReadData(columns, SpecFor(), {.levels = 2})), Mentions({"3 levels"}));
}

TEST(FeatureSpecs, AreRefusedWithTheCause) {
  const auto error = [](const FeatureSpec& features) {
    Spec spec = SpecFor();
    spec.features = features;
    return ErrorOf(ReadBeside(Num("x", {1, 2}), spec));
  };
  EXPECT_THAT(error({.maps = {{{}, PolynomialSpec{{0}}}}}), Mentions({"degree"}));
  EXPECT_THAT(error({.maps = {{{"y"}, PolynomialSpec{{2}}}}}), Mentions({"'y'", "a target"}));
  EXPECT_THAT(error({.maps = {{{"othr"}, PolynomialSpec{{2}}}}}), Mentions({"mean 'other'"}));
  EXPECT_THAT(error({.maps = {{{}, GaussianSpec{}}}}), Mentions({"counts or centers"}));
  EXPECT_THAT(error({.maps = {{{}, GaussianSpec{{}, {{{0}, 1}}}}}}), Mentions({"1 coordinates"}));
  EXPECT_THAT(error({.maps = {{{}, BagOfWordsSpec{}}}}), Mentions({"text columns"}));
  EXPECT_THAT(error({.maps = {{{}, BagOfWordsSpec{.stemmer = "elvish"}}}}), Mentions({"english"}));
  EXPECT_THAT(error({.maps = {{{"x"}, MeanWordVectorSpec{}}}}), Mentions({"word_vectors"}));
  EXPECT_THAT(error({.derived = {{"x", Operation::kLog, "other"}}}), Mentions({"has the name"}));
  EXPECT_THAT(error({.derived = {{"d", Operation::kSum, "x", "y"}}}), Mentions({"a target"}));
}

std::vector<Fold> FoldsOf(const Column& target, const ValidationSpec& validation) {
  Spec spec = SpecFor();
  spec.validation = validation;
  const size_t rows = TableOf({target}).rows();
  const Column key = Num("key", Tabulate(rows, [](int i) { return i % 10 * 1.0; }));
  return Must(MakeFolds(Must(ReadData({target, key, Scattered("x", 5, rows)}, spec)), validation));
}

// 30 of "a", 10 of "b" and a last row of "c".
Column UnevenLabels() {
  return Str("y", Tabulate(41, [](int i) {
               return std::string(i < 30 ? "a" : i < 40 ? "b" : "c");
             }));
}

TEST(Folds, AreStratifiedAndNeverHoldOutTheOnlyRowOfAClass) {
  const auto folds = FoldsOf(UnevenLabels(), {ValidationMethod::kKFold, 5});
  ASSERT_EQ(folds.size(), 5U);
  std::set<uint32_t> held;
  for (const Fold& fold : folds) {
    EXPECT_EQ(std::ranges::count_if(fold.validation, [](uint32_t row) { return row >= 30; }), 2);
    EXPECT_EQ(fold.training.size(), 33U);
    held.insert(fold.validation.begin(), fold.validation.end());
  }
  EXPECT_EQ(held.size(), 40U);
  EXPECT_FALSE(held.contains(40));
  const auto reseeded = FoldsOf(UnevenLabels(), {ValidationMethod::kKFold, 5, {}, "", "", 1});
  EXPECT_NE(reseeded[0].validation, folds[0].validation);
  EXPECT_EQ(FoldsOf(UnevenLabels(), {ValidationMethod::kHoldout, {}, 0.2})[0].validation.size(),
            8U);
}

TEST(Folds, KeepGroupsWhole) {
  for (const auto method : {ValidationMethod::kKFold, ValidationMethod::kHoldout}) {
    const auto folds = FoldsOf(Scattered("y", 7), {method, 5, 0.2, "key"});
    ASSERT_EQ(folds.size(), method == ValidationMethod::kKFold ? 5U : 1U);
    for (const Fold& fold : folds) {
      std::set<uint32_t> keys;
      for (const uint32_t row : fold.validation) keys.insert(row % 10);
      EXPECT_EQ(keys.size(), 2U);
      EXPECT_EQ(fold.validation.size(), 8U);
    }
  }
}

TEST(Folds, ValidateOnLaterTimesOnly) {
  const auto folds = FoldsOf(Scattered("y", 7), {ValidationMethod::kKFold, 4, {}, "", "key"});
  ASSERT_EQ(folds.size(), 4U);
  for (size_t f = 0; f < folds.size(); ++f) {
    EXPECT_EQ(folds[f].training.size(), 8 * (f + 1));
    for (const uint32_t row : folds[f].training) EXPECT_LE(row % 10 / 2, f);
    for (const uint32_t row : folds[f].validation) EXPECT_EQ(row % 10 / 2, f + 1);
  }
  const auto last = FoldsOf(Scattered("y", 7), {ValidationMethod::kHoldout, {}, 0.1, "", "key"});
  EXPECT_EQ(last.at(0).validation, (std::vector<uint32_t>{9, 19, 29, 39}));
}

TEST(Folds, AreFewerWhereRowsAreFew) {
  EXPECT_EQ(FoldsOf(Scattered("y", 7, 3), {ValidationMethod::kKFold, 5}).size(), 3U);
  EXPECT_EQ(FoldsOf(Scattered("y", 7, 1), {ValidationMethod::kKFold, 5}).size(), 0U);
  EXPECT_EQ(FoldsOf(Scattered("y", 7, 7), {ValidationMethod::kLeaveOneOut}).size(), 7U);
}

}  // namespace
}  // namespace linserve::samples
