// An ambiguous or broken file gets a message that names the line, the column and the flag, and
// that flag settles it.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "tests/cli/cli_fixture.h"
#include "tests/cli/parsed_file.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(FileFaults, ADateThatReadsBothWays) {
  const std::string file = "t,y\n01/01/2020,1\n03/04/2020,2\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 3", "'t'", "03/04/2020", "--date-order"));
  EXPECT_EQ(ParseFile(file, {.date_order = DateOrder::kMdy}).columns["t"],
            "@2020-01-01T00:00:00 @2020-03-04T00:00:00");
}

TEST(FileFaults, DatesInTwoOrdersOrNotInTheCalendar) {
  EXPECT_THAT(ParseFile("t\n13/04/2020\n04/13/2020\n").error, Mentions("line 3", "--date-order"));
  EXPECT_THAT(ParseFile("t\n2023-02-27\n2023-02-28\n2023-02-29\n").error,
              Mentions("line 4", "not a date"));
}

TEST(FileFaults, ANumberThatReadsBothWays) {
  const std::string file = "x;y\n7;1\n1,234;2\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 3", "'x'", "1,234", "--decimal-mark"));
  EXPECT_EQ(ParseFile(file, {.decimal_mark = DecimalMark::kPoint}).columns["x"], "7 1234");
  EXPECT_EQ(ParseFile(file, {.decimal_mark = DecimalMark::kComma}).columns["x"], "7 1.234");
  EXPECT_THAT(ParseFile("x;y\n1.234;2\n").error, Mentions("line 2", "--decimal-mark"));
  EXPECT_THAT(ParseFile("x,y\n\"1,234\",2.5\n").error, Mentions("line 2", "--decimal-mark"));
}

TEST(FileFaults, TwoDecimalMarks) {
  EXPECT_THAT(ParseFile("x;y\n1,5;1\n2;2.5\n").error, Mentions("line 2", "1,5", "line 3", "2.5"));
}

TEST(FileFaults, ARowOfUnits) {
  const std::string file = "mass,y\nkg,m\n1,2\n3,4\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 2", "'mass'", "'kg'", "--ignore-lines 2"));
  EXPECT_EQ(ParseFile(file, {.ignored_lines = {{2, 2}}}).columns["mass"], "1 3");
}

TEST(FileFaults, AFewWordsAmongNumbers) {
  const std::string file = "x,note\n1,\"two\nlines\"\n2,a\nno data,b\n";
  EXPECT_THAT(ParseFile(file).error,
              Mentions("line 5", "'x'", "--missing 'no data'", "--categorical x"));
  EXPECT_EQ(ParseFile(file, {.missing_markers = {"no data"}}).columns["x"], "1 2 _");
  EXPECT_EQ(ParseFile(file, {}, {{"x", Want::kLevels}}).columns["x"], "'1' '2' 'no data'");
}

TEST(FileFaults, AnOddCellInTheMillionthRowRetypesNothing) {
  const std::string file = "x\n" + Repeat("1\n", 999999) + "oops\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 1000001", "'x'", "oops"));
}

TEST(FileFaults, ALateOddCellOfAnyKind) {
  const std::string start = "x,t,\n" + Repeat("1,2020-01-01,\n", 100);
  const auto error_of = [&](const char* row) {
    return ParseFile(start + row, {.block_bytes = 64}).error;
  };
  EXPECT_THAT(error_of("\"1,234\",2020-01-01,"), Mentions("line 102", "--decimal-mark"));
  EXPECT_THAT(error_of("02134,2020-01-01,"), Mentions("line 102", "--categorical x"));
  EXPECT_THAT(error_of("1,03/04/2020,"), Mentions("line 102", "--date-order"));
  EXPECT_THAT(error_of("1,2020-01-01,note"), Mentions("line 102", "--drop column3"));
}

TEST(FileFaults, ALateWordInADeclaredCategoryIsALevel) {
  const std::string file = "x\n" + Repeat("1\n", 500) + "A\n";
  EXPECT_THAT(ParseFile(file, {.block_bytes = 64}, {{"x", Want::kLevels}}).columns["x"],
              testing::EndsWith("'1' 'A'"));
}

TEST(FileFaults, LevelsThatDifferOnlyInCase) {
  const std::string file = "sex\nmale\nfemale\nMale\n";
  EXPECT_THAT(ParseFile(file).error,
              Mentions("line 4", "'Male'", "line 2", "--lowercase sex", "--categorical sex"));
  EXPECT_EQ(ParseFile(file, {}, {{"sex", Want::kLevels}}).columns["sex"], "'male' 'female' 'Male'");
  EXPECT_EQ(ParseFile("text\nsee you\nSee you\nnot today\ncall me\n").error, "");
}

TEST(FileFaults, Infinity) {
  for (const std::string cell : {"inf", "-Infinity", "1e999"}) {
    EXPECT_THAT(ParseFile("height\n1\n" + cell).error, Mentions("line 3", "'height'", "finite"));
  }
}

TEST(FileFaults, RaggedRows) {
  EXPECT_THAT(ParseFile("a,b\n1,2\n3\n4,5\n").error, Mentions("line 3", "1 cell", "2 columns"));
  EXPECT_THAT(ParseFile("a,b\n1,2\n3,4,5\n6,7\n").error, Mentions("line 3", "3 cells"));
  EXPECT_THAT(ParseFile("a,b\n1,2,3\n", {.sought_names = {"b"}}).error,
              Mentions("line 2", "3 cells"));
}

TEST(FileFaults, BrokenQuoting) {
  const std::string file = "a,b\n1,x\n2,\"open\n3,y\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 3", "never closed", "--literal-quotes"));
  EXPECT_EQ(ParseFile(file, {.literal_quotes = true}).columns["b"], "'x' '\"open' 'y'");
  EXPECT_THAT(ParseFile("a,b\n1,\"x\" y\n").error, Mentions("line 2", "closing quotation mark"));
}

TEST(FileFaults, ARowPastTheLimit) {
  EXPECT_THAT(ParseFile("a\n" + std::string(18 << 20, 'x')).error, Mentions("line 2", "16 MiB"));
}

TEST(FileFaults, BytesThatAreNotUtf8) {
  EXPECT_THAT(ParseFile("a\nx\ncaf\xe9\n").error, Mentions("line 3", "UTF-8", "--encoding"));
  EXPECT_THAT(ParseFile(std::string("a\0\n\0", 4)).error, Mentions("line 1", "--encoding"));
  EXPECT_THAT(ParseFile("a\n\x81\n", {.encoding = "windows-1252"}).error,
              Mentions("line 2", "windows-1252"));
  EXPECT_THAT(ParseFile("a\n", {.encoding = "klingon"}).error, Mentions("klingon", "unknown"));
}

TEST(FileFaults, NoData) {
  EXPECT_THAT(ParseFile("").error, HasSubstr("is empty"));
  EXPECT_THAT(ParseFile("\n,,\n", {.delimiter = ','}).error, HasSubstr("is empty"));
  EXPECT_THAT(ParseFile("a,b\n").error, HasSubstr("no rows"));
}

TEST(FileFaults, ACutOffGzipFile) {
  const std::string whole = Gzip("a\n" + Repeat("1\n", 1000));
  EXPECT_THAT(ParseFile(whole.substr(0, whole.size() - 4)).error, HasSubstr("incomplete gzip"));
}

TEST(FileFaults, ARowOfTotals) {
  const std::string file = "shop,y\na,1\nb,2\nTotal,3\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("--ignore-lines 4", "--categorical shop"));
  EXPECT_EQ(ParseFile(file, {.ignored_lines = {{4, 4}}}).columns["y"], "1 2");
  EXPECT_THAT(ParseFile(file, {}, {{"shop", Want::kLevels}}).warnings,
              ElementsAre(HasSubstr("--ignore-lines 4")));
  EXPECT_EQ(ParseFile("kind,y\nTotal,1\npart,2\nTotal,3\n").error, "");
}

TEST(FileFaults, TotalsAreKnownByTheirSums) {
  const std::string north = "a,412,-3.5\nb,77,20.25\nc,1290,7\n";
  const std::string south = "d,503,1.5\ne,61,4\nf,948,11.75\n";
  const std::string sum_north = "北,1779,23.75\n";
  const std::string sum_south = "南,1512,17.25\n";
  const std::string sum = "計,3291,41\n";
  const auto error_of = [](const std::string& rows) { return ParseFile("k,x,y\n" + rows).error; };
  EXPECT_EQ(error_of(north + south), "");
  EXPECT_THAT(error_of(sum + north + south), Mentions("--ignore-lines 2)", "--keep-totals"));
  EXPECT_THAT(error_of(north + sum + south), HasSubstr("--ignore-lines 5)"));
  EXPECT_THAT(error_of(north + south + "計,3292,6.8\n"), HasSubstr("--ignore-lines 8)"));
  EXPECT_THAT(error_of(north + sum_north + south + sum_south + sum),
              HasSubstr("--ignore-lines 5,9,10)"));
  EXPECT_THAT(error_of(sum_north + north + sum_south + south), HasSubstr("--ignore-lines 2,6)"));
  EXPECT_EQ(ParseFile("k,x,y\n" + north + south + sum, {.totals = Totals::kKeep}).error, "");
}

TEST(FileFaults, ChanceSumsAreNoTotals) {
  EXPECT_EQ(ParseFile("dose\n1\n1\n2\n4\n8\n16\n32\n64\n128\n256\n512\n1024\n").error, "");
  EXPECT_EQ(ParseFile("x,y\n1000,10\n2000,20\n3000,30\n6000,60\n").error, "");
  std::mt19937 random(1);
  for (int table = 0; table < 600; ++table) {
    std::lognormal_distribution<double> size(table % 5, 0.5 + table % 3);
    const double shift = table % 2 == 0 ? 0 : std::exp(table % 5);
    const int columns = 1 + table % 4;
    std::string file = Repeat("a,", columns - 1) + "y\n";
    for (int cell = 0; cell < columns * (5 + table % 40); ++cell) {
      file += fmt::format("{:.{}f}{}", size(random) - shift, table % 7 % 3,
                          (cell + 1) % columns == 0 ? "\n" : ",");
    }
    EXPECT_EQ(ParseFile(file).error, "") << file;
  }
}

TEST(FileFaults, NotesArePassedOverButNoRowIs) {
  for (const std::string notes : {"Source: ONS\n", "\nProvisional\n", "* estimated,,\n",
                                  "Note: rounded, so sums may differ, a little, or more\n"}) {
    for (const char* start : {"1", "Bonn"}) {
      ParsedFile file = ParseFile(fmt::format("k,x,y\n{0},2,3\n{0},4,5\n{1}", start, notes));
      EXPECT_EQ(file.columns["x"], "2 4") << notes;
      EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("notes below the table")));
    }
  }
  EXPECT_EQ(ParseFile("k,x,y\nBonn,2,3\nNew York,,\n").columns["x"], "2 _");
  EXPECT_EQ(ParseFile("k,x,y\nBonn,2,3\n\nSource: none,,\nRome,4,5\n").columns["x"], "2 _ 4");
  for (const std::string cut : {"Rom", "Rome,4", "New York,4", "7", "Source: ONS\nRome,4,5"}) {
    EXPECT_THAT(ParseFile("k,x,y\nBonn,2,3\n" + cut).error, Mentions("line 3", "3 columns")) << cut;
  }
}

TEST(FileFaults, AnAbsentJsonKey) {
  const std::string file = "{\"a\": 1}\n{\"a\": 2, \"b\": 3}\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 1", "'b'", "--allow-absent"));
  EXPECT_EQ(ParseFile(file, {.allow_absent_keys = true}).columns["b"], "_ 3");
  EXPECT_THAT(ParseFile(file, {.refuse_late_keys = true, .block_bytes = 4}).error,
              Mentions("line 2", "'b' is new"));
}

TEST(FileFaults, BrokenJson) {
  EXPECT_THAT(ParseFile("// note\n{\"a\": 1}\n").error, Mentions("JSON", "--ignore-lines 1"));
  EXPECT_THAT(ParseFile("{\"a\": 1}\n{\"a\": 1,}\n").error, Mentions("line 2", "JSON object"));
  EXPECT_THAT(ParseFile("{\"a\": 1, \"a\": 2}\n").error, Mentions("line 1", "twice"));
  EXPECT_THAT(ParseFile("[\n{\"a\": 1}\n]").error, Mentions("JSON array", "jq"));
  EXPECT_THAT(ParseFile("{\"v\": [1, 2]}\n{\"v\": [1]}\n").error, Mentions("line 2", "2 numbers"));
}

TEST(FileFaults, BrokenLibsvmEntries) {
  EXPECT_THAT(ParseFile("1 1:1\n1 2:x\n").error, Mentions("line 2", "2:x"));
  EXPECT_THAT(ParseFile("1 1:1\n1 2:1 2:3\n").error, Mentions("line 2", "index 2 comes twice"));
  EXPECT_THAT(ParseFile("1 1:1\n1 0:1\n", {.block_bytes = 4}).error,
              Mentions("line 2", "--zero-based"));
}

TEST(FileFaults, MessagesHoldNoTerminalEscapes) {
  const std::string error = ParseFile("x\n1\n2\n\x1b[2J\u009b\n").error;
  EXPECT_THAT(error, HasSubstr("\\x1b[2J\\u009b"));
  EXPECT_EQ(error.find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace linserve::cli
