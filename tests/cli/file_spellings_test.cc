// Spellings of dates, numbers and levels, and files with several faults at once.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cli/cli_fixture.h"
#include "tests/cli/parsed_file.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string OnlyCell(const std::string& cell) {
  return ParseFile("x\n\"" + cell + "\"\n").columns["x"];
}

TEST(FileSpellings, DatesOfOtherConventions) {
  const std::pair<const char*, const char*> dates[] = {
      {"2021-01", "2021-01-01T00:00:00"},
      {"March 2021", "2021-03-01T00:00:00"},
      {"20210102T030405", "2021-01-02T03:04:05"},
      {"20210102T0304+0100", "2021-01-02T02:04:00"},
      {"2021年01月02日", "2021-01-02T00:00:00"},
      {"2021年1月2日 10:30", "2021-01-02T10:30:00"},
      {"2021년 1월 2일", "2021-01-02T00:00:00"},
      {"April 4th, 2015", "2015-04-04T00:00:00"},
      {"1st of August 2015", "2015-08-01T00:00:00"},
      {"Saturday, April 4, 2015 at 1:05 PM", "2015-04-04T13:05:00"},
      {"Sat, 04 Apr 2015 10:00:00 -0700", "2015-04-04T17:00:00"},
      {"Sat, 04 Apr 2015 10:00:00 -0700 (PDT)", "2015-04-04T17:00:00"},
      {"Sat, 4 Apr 2015 10:00 EST", "2015-04-04T15:00:00"}};
  for (const auto& [cell, time] : dates) EXPECT_EQ(OnlyCell(cell), std::string("@") + time) << cell;
}

TEST(FileSpellings, WhatOnlyResemblesADateIsNone) {
  EXPECT_EQ(OnlyCell("20210102"), "20210102");
  for (const std::string cell : {"4711-05", "Sunday", "May", "2021-13", "2021-1"}) {
    EXPECT_EQ(OnlyCell(cell), "'" + cell + "'");
  }
  EXPECT_EQ(ParseFile("season\n2010-11\n2011-12\n2012-13\n").columns["season"],
            "'2010-11' '2011-12' '2012-13'");
}

TEST(FileSpellings, BracketsAreAnAccountantsMinus) {
  EXPECT_EQ(ParseFile("x\n($3)\n$(4.5)\n(2)\n$7\n").columns["x"], "-3 -4.5 -2 7");
  EXPECT_EQ(OnlyCell("(-3)"), "'(-3)'");
}

TEST(FileSpellings, TwoDigitYearsFarAheadGetAWarningThatSettlesThem) {
  const std::string file = "born\n12/13/85\n01/25/68\n";
  EXPECT_THAT(ParseFile(file).warnings, ElementsAre(Mentions("line 3", "2068", "--years-from")));
  ParsedFile settled = ParseFile(file, {.years_from = 1930});
  EXPECT_EQ(settled.columns["born"], "@1985-12-13T00:00:00 @1968-01-25T00:00:00");
  EXPECT_THAT(settled.warnings, IsEmpty());
  EXPECT_THAT(ParseFile("sold\n12/13/85\n01/25/24\n").warnings, IsEmpty());
}

TEST(FileSpellings, BackslashEscapesAreNamedAndRead) {
  const std::string file = "a,b\n1,\"say \\\"hi\\\", c:\\\\\"\n";
  EXPECT_THAT(ParseFile(file).error, Mentions("line 2", "--backslash-escapes"));
  EXPECT_EQ(ParseFile(file, {.backslash_escapes = true}).columns["b"], "'say \"hi\", c:\\'");
}

TEST(FileSpellings, OtherFormatsAreNamedWithAWayThatWorks) {
  using namespace std::string_literals;
  const std::pair<std::string, const char*> files[] = {{"PAR1\x15\0\xff"s, "Parquet"},
                                                       {"PK\3\4\x14\0\xff"s, "workbook"},
                                                       {"\xd0\xcf\x11\xe0\xa1"s, "workbook"}};
  for (const auto& [bytes, name] : files) {
    EXPECT_THAT(ParseFile(bytes).error,
                testing::AllOf(Mentions(name, "CSV"), Not(HasSubstr("--encoding"))));
  }
  EXPECT_EQ(ParseFile("PAR1,y\n1,2\n").columns["PAR1"], "1");
}

TEST(FileSpellings, DeclaredLevelsKeepWhatTheFileTellsApart) {
  const auto levels = [](const std::string& cells) {
    return ParseFile("x,y\n" + cells, {.block_bytes = 16}, {{"x", Want::kLevels}}).columns["x"];
  };
  EXPECT_EQ(levels("3.1,0\n3.10,0\n3.0,0\n"), "'3.1' '3.10' '3'");
  EXPECT_EQ(levels("1.50,0\n2.25,0\n"), "1.5 2.25");
  EXPECT_EQ(levels("EU,0\nNA,0\nEU,0\nEU,0\nEU,0\n,0\n"), "'EU' 'NA' 'EU' 'EU' 'EU' _");
  EXPECT_EQ(levels("EU,0\nNA,0\n"), "'EU' _");
  EXPECT_THAT(ParseFile("x,y\nEU,0\nNA,0\n,0\n").warnings,
              ElementsAre(Mentions("'NA'", "--categorical x")));
}

TEST(FileSpellings, OneRefusalNamesEveryColumnWithItsFlags) {
  std::string file = "hp,sex,day,size,fine\n";
  for (int i = 0; i < 40; ++i) {
    const std::string hp = i == 5 ? "-" : i == 30 ? "n.a." : std::to_string(i);
    file += fmt::format("{},{},03/04/2020,{} mm,1\n", hp, i == 20 ? "Male" : "male", i);
  }
  EXPECT_THAT(ParseFile(file, {.block_bytes = 256}).error,
              testing::AllOf(Mentions("--missing '-'", "--missing n.a.", "--lowercase sex",
                                      "--date-order", "--drop size"),
                             Not(HasSubstr("fine"))));
}

}  // namespace
}  // namespace linserve::cli
