#include "core/data/table.h"

#include <cmath>

#include "core/data/binding.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "tests/core/sample_columns.h"

namespace linserve::samples {
namespace {

std::string CreateError(Columns columns) { return ErrorOf(Table::Create(std::move(columns), 100)); }

Column SparseRow(std::vector<uint64_t> starts, std::vector<uint32_t> indices) {
  const Values values(indices.size(), 1);
  return {"v", SparseVectors{3, std::move(starts), std::move(indices), values}};
}

absl::StatusOr<Table> BindOne(const Column& column, const InputColumn& as,
                              const Words& markers = {}) {
  return BindInputs(TableOf({column}, 10), {as}, markers);
}

Words BoundLevels(const Column& column, bool numeric, const Words& markers = {}) {
  const Table bound = Must(BindOne(
      column, {.name = "x", .type = ColumnType::kCategory, .numeric_levels = numeric}, markers));
  const auto& cells = std::get<Strings>(bound.columns()[0].cells);
  return Tabulate(bound.rows(), [&](int row) {
    return cells.codes[row] < 0 ? "<gap>" : cells.dictionary[cells.codes[row]];
  });
}

// With -1 for a missing cell.
Values BoundNumbers(const Column& column, const Words& markers = {}) {
  const Table bound = Must(BindOne(column, {"x", ColumnType::kNumber}, markers));
  const auto& values = std::get<Numbers>(bound.columns()[0].cells).values;
  return Tabulate(bound.rows(),
                  [&](int row) { return std::isnan(values[row]) ? -1 : values[row]; });
}

TEST(Table, RefusesBrokenColumnsByName) {
  EXPECT_THAT(CreateError({Num("a", {1, 2}), Num("b", {1})}), Mentions({"'b' has 1", "'a' has 2"}));
  EXPECT_THAT(CreateError({Num("a", {1}), Num("b", {1}), Num("a", {1})}), Mentions({"two", "'a'"}));
  EXPECT_THAT(CreateError({Num("", {1})}), Mentions({"column 1 has no name"}));
  EXPECT_THAT(CreateError({{"s", Strings{Words{"a"}, std::vector<int32_t>{0, 1}}}}),
              Mentions({"'s', row 102", "code 1"}));
  EXPECT_THAT(CreateError({Dense("v", 2, {1, 2, 3})}), Mentions({"'v'", "width"}));
  EXPECT_THAT(CreateError({Dense("v", 0, {})}), Mentions({"width 0"}));
}

TEST(Table, ChecksSparseRowsInAnyOrder) {
  EXPECT_EQ(CreateError({SparseRow({0, 3}, {2, 0, 1})}), "no error");
  EXPECT_THAT(CreateError({SparseRow({0, 3}, {1, 0, 1})}),
              Mentions({"row 101", "1 appears twice"}));
  EXPECT_THAT(CreateError({SparseRow({0, 2}, {3, 0})}), Mentions({"index 3", "width"}));
  EXPECT_THAT(CreateError({SparseRow({0, 5, 1}, {0})}), Mentions({"row_starts"}));
  EXPECT_THAT(CreateError({SparseRow({}, {})}), Mentions({"row_starts"}));
}

TEST(Table, SliceSharesCellsAndKeepsRowNumbers) {
  const Table table = TableOf({Num("x", {1, 2, kInfinite}), Dense("v", 2, {1, 2, 3, 4, 5, 6})}, 10);
  const Table slice = table.Slice(1, 2);
  EXPECT_EQ(std::get<DenseVectors>(slice.Find("v")->cells).doubles.data(),
            std::get<DenseVectors>(table.Find("v")->cells).doubles.data() + 2);
  EXPECT_THAT(ErrorOf(BindInputs(slice, {{"x", ColumnType::kNumber}}, {})),
              Mentions({"'x', row 13", "infinite"}));
}

TEST(Binding, SuggestsANearNameOrListsTheColumns) {
  const Table table = TableOf({Num("Height", {1}), Num("age", {1})});
  EXPECT_THAT(ErrorOf(RequireColumn(table, "heigth", "the target")),
              Mentions({"'heigth'", "the target", "did you mean 'Height'?"}));
  EXPECT_THAT(ErrorOf(RequireColumn(table, "z", "the target")),
              Mentions({"the columns are 'Height', 'age'"}));
}

TEST(Binding, ReadsNumbersFromAnyScalarAndMarkersByValue) {
  EXPECT_EQ(BoundNumbers(Num("x", {1, -200, kInfinite}), {"-200.0", "inf"}), (Values{1, -1, -1}));
  EXPECT_EQ(BoundNumbers(Ints("x", {7, -200}), {"-2e2"}), (Values{7, -1}));
  EXPECT_EQ(BoundNumbers(Ints("x", {1, 0}, Integers::Kind::kBoolean), {"0"}), (Values{1, 0}));
  EXPECT_EQ(BoundNumbers(Str("x", {" +1.5 ", "", "n/a", "9.0"}), {"n/a", "9"}),
            (Values{1.5, -1, -1, -1}));
  EXPECT_THAT(ErrorOf(BindOne(Str("x", {"1", "12kg"}), {"x", ColumnType::kNumber})),
              Mentions({"'x', row 12", "'12kg' is not a number"}));
}

TEST(Binding, SpellsNumericLevelsShortestAndLeavesStringsAlone) {
  EXPECT_EQ(BoundLevels(Num("x", {3, -0.0, 0.1, 1e17, kGap}), true),
            (Words{"3", "0", "0.1", "100000000000000000", "<gap>"}));
  EXPECT_EQ(BoundLevels(Ints("x", {9007199254740993}), true), Words{"9007199254740993"});
  EXPECT_EQ(BoundLevels(Str("x", {"3.0", "+1", "abc", "-9.0"}), true, {"-9"}),
            (Words{"3", "1", "abc", "<gap>"}));
  EXPECT_EQ(BoundLevels(Str("x", {"3.0", "01234", "?"}), false, {"?"}),
            (Words{"3.0", "01234", "<gap>"}));
}

TEST(Binding, TakesAnAllMissingColumnAsAnyTypeButNoOtherMismatch) {
  for (const ColumnType type : {ColumnType::kTimestamp, ColumnType::kVector}) {
    EXPECT_TRUE(BindOne(Num("x", {kGap}), {"x", type, 3}).ok());
    EXPECT_THAT(ErrorOf(BindOne(Num("x", {kGap, 1}), {"x", type, 3})),
                Mentions({"'x' holds numbers"}));
  }
  EXPECT_THAT(ErrorOf(BindOne(Dense("x", 2, {1, 2}), {"x", ColumnType::kVector, 3})),
              Mentions({"width 2", "needs 3"}));
}

TEST(Spelling, ReadsRfc3339TimesOnly) {
  EXPECT_EQ(ParseTimestamp("1970-01-02"), 86'400'000'000);
  EXPECT_EQ(ParseTimestamp("1970-01-01T01:00:00.5+01:00"), 500'000);
  EXPECT_EQ(ParseTimestamp("1970-01-01 00:01:00"), 60'000'000);
  for (const char* text : {"1-2-3", "infinite-future", "2021-02-30", "03/04/2020"}) {
    EXPECT_FALSE(ParseTimestamp(text)) << text;
  }
}

TEST(Spelling, CutsLongCellsBetweenCharacters) {
  const std::string start(79, 'a');
  EXPECT_EQ(Quoted(start + "éé"), "'" + start + "...'");
}

TEST(Levels, FindsNumericLabelsByValue) {
  const Words labels = {"-1", "2", "10", "9007199254740992", "9007199254740993"};
  EXPECT_EQ(FindLabel(labels, true, "1e1"), 2U);
  EXPECT_EQ(FindLabel(labels, true, "9007199254740993"), 4U);
  EXPECT_FALSE(FindLabel(labels, true, "3"));
  EXPECT_FALSE(FindLabel(labels, true, "nan"));
}

}  // namespace
}  // namespace linserve::samples
