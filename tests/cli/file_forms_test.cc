// Files as people save them give the cells of a clean file.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "client/cli/shared_names.h"
#include "files/read/rows.h"
#include "tests/cli/parsed_file.h"
#include "tests/harness/files.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Columns = std::map<std::string, std::string>;

const std::string kCleanFile = "x,kind,y\n1.5,café,10\n-2,b c,\n1250,café,30\n";
const Columns kCleanCells = {
    {"x", "1.5 -2 1250"}, {"kind", "'café' 'b c' 'café'"}, {"y", "10 _ 30"}};

struct FileForm {
  const char* name;
  std::string content;
};

void PrintTo(const FileForm& form, std::ostream* out) { *out << form.name; }

class FileFormTest : public testing::TestWithParam<FileForm> {};

TEST_P(FileFormTest, GivesTheCellsOfTheCleanFile) {
  EXPECT_EQ(ParseFile(GetParam().content, {.sought_names = {"y"}}).columns, kCleanCells);
}

TEST_P(FileFormTest, NeedsNoSoughtNameToFindItsHeader) {
  EXPECT_EQ(ParseFile(GetParam().content).columns, kCleanCells);
}

TEST_P(FileFormTest, GivesTheSameCellsGzipped) {
  EXPECT_EQ(ParseFile(Gzip(GetParam().content), {.sought_names = {"y"}}).columns, kCleanCells);
}

INSTANTIATE_TEST_SUITE_P(
    Forms, FileFormTest,
    testing::ValuesIn(std::vector<FileForm>{
        {"Clean", kCleanFile},
        {"Semicolons", "x;kind;y\n1.5;café;10\n-2;b c;\n1250;café;30\n"},
        {"Tabs", "x\tkind\ty\n1.5\tcafé\t10\n-2\tb c\t\n1250\tcafé\t30\n"},
        {"SepLine", "sep=:\r\nx:kind:y\n1.5:café:10\n-2:b c:\n1250:café:30\n"},
        {"ByteOrderMark", "\xef\xbb\xbf\"x\",kind,y\n1.5,café,10\n-2,b c,\n1250,café,30\n"},
        {"CrLf", "x,kind,y\r\n1.5,café,10\r\n-2,b c,\r\n1250,café,30\r\n"},
        {"Cr", "x,kind,y\r1.5,café,10\r-2,b c,\r1250,café,30\r"},
        {"MixedEndsAndNoLast", "x,kind,y\r\n1.5,café,10\n-2,b c,\r1250,café,30"},
        {"AllQuoted",
         "\"x\",\"kind\",\"y\"\n\"1.5\",\"café\",\"10\"\n\"-2\",\"b "
         "c\",\"\"\n\"1250\",\"café\",\"30\"\n"},
        {"Spaces", "x , kind , y\n 1.5, \"café\" , 10 \n-2,\" b c \", \n1250,\tcafé,30\n"},
        {"TrailingSeparators", "x,kind,y,\n1.5,café,10,\n-2,b c,,\n1250,café,30,\n"},
        {"TrailingSeparatorsInRowsOnly", "x,kind,y\n1.5,café,10,\n-2,b c,,\n1250,café,30,\n"},
        {"TrailingSeparatorInHeaderOnly", "x,kind,y,\n1.5,café,10\n-2,b c,\n1250,café,30\n"},
        {"EmptyRows", "\n,,\nx,kind,y\n1.5,café,10\n\n  \n,,\n-2,b c,\n1250,café,30\n,,\n\n"},
        {"EmptyColumns", ",x,,kind,y\n,1.5,,café,10\n,-2,,b c,\n,1250,,café,30\n"},
        {"Title", "Sales, 2024\n\n" + kCleanFile},
        {"PaddedTitle", "Sales,,\nExported by,me,\n,,\n" + kCleanFile},
        {"ColumnOrder", "y,x,kind\n10,1.5,café\n,-2,b c\n30,1250,café\n"},
        {"DecomposedAccents", "x,kind,y\n1.5,cafe\u0301,10\n-2,b c,\n1250,café,30\n"},
        {"DecimalCommas", "x;kind;y\n1,5;café;10\n-2;b c;\n1250;café;30,0\n"},
        {"QuotedDecimalCommas", "x,kind,y\n\"1,5\",café,10\n-2,b c,\n1250,café,30\n"},
        {"ThousandsCommas", "x,kind,y\n1.5,café,10\n-2,b c,\n\"1,250\",café,30\n"},
        {"ThousandsPoints", "x;kind;y\n1,5;café;10\n-2;b c;\n1.250;café;30\n"},
        {"ThousandsSpaces", "x;kind;y\n1,5;café;10\n−2;b c;\n1\u00a0250;café;30\n"},
        {"Exponents", "x,kind,y\n15e-1,café,+1E1\n-2.0,b c,\n1.25E+03,café,30.\n"},
        {"CurrencyAndPerCent", "x,kind,y\n$1.50,café,1000%\n-$2,b c,\n\"$1,250\",café,3000 %\n"},
        {"JsonLines",
         "{\"x\": 1.5, \"kind\": \"caf\\u00e9\", \"y\": 10}\r\n\n"
         "{\"y\": null, \"kind\": \"b c\", \"x\": -2}\n{\"x\": \"1250\", \"kind\": \"café\", "
         "\"y\": 3e1}"},
        {"JsonLinesFromPython",
         "{\"x\": 1.5, \"kind\": \"café\", \"y\": 10}\n{\"x\": -2, \"kind\": \"b c\", \"y\": NaN}\n"
         "{\"x\": 1250, \"kind\": \"café\", \"y\": 30}\n"},
    }),
    testing::PrintToStringParamName());

TEST(FileForms, EveryUsualSpellingOfMissingIsMissing) {
  for (const std::string cell : {"", " ", "NA", "NaN", "nan", "null", "NULL", "?", "n/a", "#N/A"}) {
    const std::string row = fmt::format("{0},{0},{0},1\n", cell);
    EXPECT_EQ(
        ParseFile("n,s,t,y\n1,a,2020-01-31,1\n" + row).columns,
        (Columns{{"n", "1 _"}, {"s", "'a' _"}, {"t", "@2020-01-31T00:00:00 _"}, {"y", "1 1"}}));
  }
}

TEST(FileForms, AMissingMarkerMatchesWordsByTextAndNumbersByValue) {
  EXPECT_EQ(ParseFile("a;b\n-200,0;none\n1,5;x\nnone;-200\n", {.missing_markers = {"-200", "none"}})
                .columns,
            (Columns{{"a", "_ 1.5 _"}, {"b", "_ 'x' _"}}));
}

TEST(FileForms, QuotedLineBreaksAreTheSameWithAnyLineEnd) {
  EXPECT_EQ(ParseFile("a,b\r\n\"x\r\n\"\"y\"\"\",1\r\n\"x\n\"\"y\"\"\",2\n").columns["a"],
            "'x\n\"y\"' 'x\n\"y\"'");
}

TEST(FileForms, ALevelWithAZeroFractionIsTheWholeNumber) {
  EXPECT_EQ(ParseFile("a\n3\n3.0\nmore\n3.5\n", {}, {{"a", Want::kLevels}}).columns["a"],
            "'3' '3' 'more' '3.5'");
  EXPECT_EQ(ParseFile("a\n3\n3.0\n", {}, {{"a", Want::kLevels}}).columns["a"], "3 3");
}

TEST(FileForms, LevelsThatADoubleWouldChangeStayStrings) {
  for (const std::string cell : {"01234", "9007199254740993", "1e3"}) {
    EXPECT_EQ(ParseFile("a\n7\n" + cell, {}, {{"a", Want::kLevels}}).columns["a"],
              "'7' '" + cell + "'");
  }
}

TEST(FileForms, LeadingZerosMakeCategoriesWithAWarning) {
  ParsedFile file = ParseFile("zip\n90210\n02134\n");
  EXPECT_EQ(file.columns["zip"], "'90210' '02134'");
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("--number zip")));
}

TEST(FileForms, NumbersAreTheNearestDouble) {
  EXPECT_EQ(
      ParseFile("a;b\n0,30000000000000004;1e-999\n9007199254740993;4,9e-324\n7,1%;1e308\n").columns,
      (Columns{{"a", "0.30000000000000004 9007199254740992 0.071"}, {"b", "0 5e-324 1e+308"}}));
}

TEST(FileForms, ASingleColumnMayHaveDecimalCommasAndQuotedGaps) {
  EXPECT_EQ(ParseFile("x\n1,5\n\"\"\n\n2,5\n3,5\n", {.sought_names = {"x"}}).columns["x"],
            "1.5 _ 2.5 3.5");
}

TEST(FileForms, AnUnnamedIndexColumnGetsAName) {
  EXPECT_EQ(ParseFile(",y\n0,5\n1,6\n", {.sought_names = {"y"}}).columns,
            (Columns{{"column1", "0 1"}, {"y", "5 6"}}));
}

TEST(FileForms, ACellSpelledLikeTheTargetIsNotTheHeader) {
  EXPECT_EQ(ParseFile(",a,y\n0,y,y\n\n1,y,n\n", {.sought_names = {"y"}}).columns["y"], "'y' 'n'");
}

TEST(FileForms, QuotationMarksInTabSeparatedTextMayBeLiteral) {
  EXPECT_EQ(ParseFile("y\ttext\na\t\"Hi\" he said\nb\t\"open\n").columns["text"],
            "'\"Hi\" he said' '\"open'");
  EXPECT_EQ(ParseFile("y\ttext\na\t\"two\tparts\"\n").columns["text"], "'two\tparts'");
}

TEST(FileForms, DatesAreReadInEverySpellingThatTheColumnSettles) {
  for (const char* cells :
       {"2024-02-01\n2024-01-31", "2024/2/1\n2024/1/31", "01/02/2024\n31/01/2024",
        "2/1/2024\n1/31/2024", "2/1/24\n1/31/24", "01.02.2024\n31.01.2024", "1 Feb 2024\n31-JAN-24",
        "\"February 1, 2024\"\nJan 31 2024", "2024-02-01T00:00:00Z\n2024-01-31 00:00",
        "2024-02-01T05:30:00.000+05:30\n2024-01-30T16:00-0800",
        "2/1/2024 12:00 AM\n1/31/2024 12:00:00 am"}) {
    EXPECT_EQ(ParseFile(std::string("t\n") + cells, {.sought_names = {"t"}}).columns["t"],
              "@2024-02-01T00:00:00 @2024-01-31T00:00:00")
        << cells;
  }
}

TEST(FileForms, ALateCellSettlesTheDateOrderAndTheDecimalMark) {
  ParsedFile file = ParseFile("t;x;z\n" + Repeat("03/04/2020;1,234;\n", 500) + "13/04/2020;1,5;a\n",
                              {.block_bytes = 256});
  EXPECT_THAT(file.columns["t"], testing::StartsWith("@2020-04-03T"));
  EXPECT_THAT(file.columns["x"], testing::StartsWith("1.234 "));
  EXPECT_THAT(file.columns["z"], testing::EndsWith("_ 'a'"));
  EXPECT_EQ(file.plan.date_order, DateOrder::kDmy);
  EXPECT_EQ(file.plan.decimal_mark, DecimalMark::kComma);
}

TEST(FileForms, TrainingSettlesOnlyWhatTheFileLeavesOpen) {
  const ReadOptions trained = {.trained_decimal_mark = DecimalMark::kComma,
                               .trained_date_order = DateOrder::kDmy};
  EXPECT_EQ(ParseFile("t;x\n03/04/2020;1,234\n", trained).columns,
            (Columns{{"t", "@2020-04-03T00:00:00"}, {"x", "1.234"}}));
  EXPECT_EQ(ParseFile("t,x\n03/24/2020,1.234\n", trained).columns,
            (Columns{{"t", "@2020-03-24T00:00:00"}, {"x", "1.234"}}));
}

TEST(FileForms, OtherEncodingsAreReadWhenNamed) {
  EXPECT_EQ(ParseFile("a\ncaf\xe9 \x80\n", {.encoding = "windows-1252"}).columns["a"], "'café €'");
  const std::string utf16(
      "\xff\xfe"
      "a\0\n\0\xe9\0\n\0b\0",
      12);
  EXPECT_EQ(ParseFile(utf16, {.encoding = "utf-16", .block_bytes = 3}).columns["a"], "'é' 'b'");
}

TEST(FileForms, JsonListsAreVectorsAndNestedKeysAreJoined) {
  EXPECT_EQ(
      ParseFile("{\"v\": [1, 2.5], \"a\": {\"b\": true}}\n{\"v\": null, \"a\": {\"b\": false}}\n"
                "{\"v\": [null, 4], \"a\": {\"b\": true}}")
          .columns,
      (Columns{{"v", "[1 2.5] _ [nan 4]"}, {"a.b", "'true' 'false' 'true'"}}));
}

TEST(FileForms, LibsvmRowsAreALabelAndASparseVector) {
  EXPECT_EQ(ParseFile("# comment\n-1\n+1 qid:3 1:0.5 4:2 # note\r\n2 3:1e2\t2:-1 \n").columns,
            (Columns{{"label", "-1 1 2"}, {"features", "{} {0:0.5 3:2} {2:100 1:-1}"}}));
  EXPECT_EQ(ParseFile("1 1:7\n0 0:3 2:4\n").columns["features"], "{1:7} {0:3 2:4}");
}

TEST(FileForms, TheSizeOfReadsAndChunksChangesNoCell) {
  std::mt19937 random(1);
  const std::vector<std::pair<std::string, std::string>> cells = {
      {"a", "'a'"}, {"\"b,\"\"c\"\"\"", "'b,\"c\"'"}, {"\"d\r\né\"", "'d\né'"}, {" f ", "'f'"}};
  std::string content = "s,n\n";
  std::string expected;
  for (int row = 0; row < 200; ++row) {
    const auto& [written, read] = cells[random() % cells.size()];
    content += written + ",1" + std::array{"\n", "\r\n", "\r"}[random() % 3];
    expected += (row == 0 ? "" : " ") + read;
  }
  for (size_t block = 1; block < 40; ++block) {
    ParsedFile file = ParseFile(content, {.block_bytes = block});
    EXPECT_EQ(file.columns["s"], expected) << block;
    EXPECT_GT(file.chunks, 10);
  }
}

TEST(FileForms, CsvSpectrumParsesToItsExpectedCells) {
  SKIP_WITHOUT_FILE(harness::DataPath("csv-spectrum/simple.csv"));
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(harness::DataPath("csv-spectrum"))) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".csv") continue;
    const ReadOptions options;
    Input input(OpenPath(path), "", options.block_bytes);
    const auto rows = Rows::Open(input, options);
    nlohmann::json parsed;
    while (const std::optional<Row> row = rows->Next()) {
      nlohmann::json object;
      for (size_t i = 0; i < row->cells.size(); ++i)
        object[rows->header().names[i]] = row->cells[i];
      parsed.push_back(object);
    }
    const auto expected = nlohmann::json::parse(harness::ReadFile(path.replace_extension(".json")));
    EXPECT_EQ(parsed.dump(), expected.dump()) << path;
    ++files;
  }
  EXPECT_GE(files, 11);
}

}  // namespace
}  // namespace linserve::cli
