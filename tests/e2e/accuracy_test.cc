#include <algorithm>
#include <cmath>
#include <cstdio>
#include <sstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/e2e/printed_table.h"

// The figures that these tests print are those of docs/performance.md.

namespace linserve::harness {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::vector<std::string> TrainCommand(const std::string& file, const std::string& flags) {
  std::vector<std::string> command = {"train", "m", file};
  std::istringstream words(flags);
  for (std::string word; words >> word;) command.push_back(word);
  return command;
}

// Relative, or absolute where the value is 0.
void ExpectClose(double actual, double expected, double tolerance) {
  EXPECT_NEAR(actual, expected, expected == 0 ? tolerance : tolerance * std::abs(expected));
}

void CheckPrintedColumn(const std::vector<std::string>& cells, const json& expected,
                        double tolerance) {
  ASSERT_EQ(cells.size(), expected.size());
  for (size_t row = 0; row < cells.size(); ++row) {
    if (expected[row].is_string()) {
      EXPECT_EQ(cells[row], expected[row].get<std::string>());
    } else {
      ExpectClose(std::stod(cells[row]), expected[row], tolerance);
    }
  }
}

void CheckHardCase(const TestServer& server, const json& hard) {
  const json& expect = hard["expect"];
  // Some cases have no skill, and would not be served in place of the case before.
  server.Cli({"delete", "m", "--all-versions"});
  const RunResult trained = server.Cli(TrainCommand("-", hard["flags"]), {hard["train"]});
  if (expect.contains("error")) {
    EXPECT_NE(trained.exit_code, 0);
    EXPECT_THAT(trained.err, HasSubstr(expect["error"].get<std::string>()));
    return;
  }
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  const RunResult predicted = server.Cli({"predict", "m", "-"}, {hard["probe"]});
  ASSERT_EQ(predicted.exit_code, 0) << predicted.err;
  const auto columns = PrintedColumns(predicted.out);
  for (const auto& [key, expected] : expect.items()) {
    if (key == "warning") {
      EXPECT_THAT(trained.err + predicted.err, HasSubstr(expected.get<std::string>()));
    } else if (key == "coefficients") {
      const auto shown = ShownCoefficients(server, "m");
      for (const auto& [feature, value] : expected.items()) {
        ExpectClose(shown.at(feature), value, hard["rtol"]);
      }
    } else if (key == "classes") {
      for (size_t row = 0; row < columns.at("prediction").size(); ++row) {
        double sum = 0;
        for (const json& label : expected) {
          sum += std::stod(columns.at("p_" + label.get<std::string>())[row]);
        }
        EXPECT_NEAR(sum, 1, 1e-12);
      }
    } else {
      CheckPrintedColumn(columns.at(key), expected, hard["rtol"]);
    }
  }
}

TEST(Accuracy, HardCasesPass) {
  const TestServer server;
  const json cases = json::parse(ReadFile(SourcePath("tests/e2e/hard-cases.json")));
  ASSERT_FALSE(cases.empty());
  for (const json& hard : cases) {
    SCOPED_TRACE(hard["name"].get<std::string>() + ": " + hard["why"].get<std::string>());
    CheckHardCase(server, hard);
  }
}

// The least number of correct digits, up to the 15 that are certified. Zeros are left out.
double CorrectDigits(const std::vector<std::string>& printed, const json& certified) {
  EXPECT_EQ(printed.size(), certified.size());
  double digits = 15;
  for (size_t i = 0; i < certified.size(); ++i) {
    const long double truth = std::stold(certified[i].get<std::string>());
    if (truth == 0) continue;
    const long double error = std::abs((std::stod(printed.at(i)) - truth) / truth);
    digits = std::isnan(error) ? 0 : std::min<double>(digits, -std::log10(error));
  }
  return digits;
}

TEST(Accuracy, NistCoefficientsHave13DigitsAndStandardErrors10) {
  SKIP_WITHOUT_FILE(DataPath("nist/certified.json"));
  const TestServer server;
  const json sets = json::parse(ReadFile(DataPath("nist/certified.json")));
  ASSERT_EQ(sets.size(), 11U);
  for (const auto& [name, set] : sets.items()) {
    SCOPED_TRACE(name);
    const std::string flags = "--target y --task regression --lambda 0 --errors classical --poly " +
                              set["degree"].dump() + (set["intercept"] ? "" : " --no-intercept");
    server.Cli({"delete", "m", "--all-versions"});
    const RunResult trained =
        server.Cli(TrainCommand(DataPath("nist/" + set["file"].get<std::string>()), flags));
    ASSERT_EQ(trained.exit_code, 0) << trained.err;
    const auto shown = PrintedColumns(server.Cli({"show", "m", "--coefficients"}).out);
    const double digits = CorrectDigits(shown.at("coefficient"), set["coefficients"]);
    const double error_digits = CorrectDigits(shown.at("std_error"), set["standard_deviations"]);
    std::printf("%-10s coefficients %.1f, standard errors %.1f\n", name.c_str(), digits,
                error_digits);
    EXPECT_GE(digits, 13);
    EXPECT_GE(error_digits, 10);
  }
}

struct QualityCase {
  const char* name;
  const char* file;
  const char* test_file;  // or null, to hold out every fifth row
  const char* target;
  const char* metric;
  double scikit_learn;  // the figure of a tuned pipeline
};

void PrintTo(const QualityCase& quality, std::ostream* out) { *out << quality.name; }

// Each with the header.
std::pair<std::string, std::string> HoldOutEveryFifthRow(const std::string& csv) {
  std::string training;
  std::string test;
  std::istringstream lines(csv);
  size_t number = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    if (number % 5 == 0) test += line + "\n";
    if (number % 5 != 0 || number == 0) training += line + "\n";
  }
  return {training, test};
}

class HeldOutQuality : public testing::TestWithParam<QualityCase> {};

TEST_P(HeldOutQuality, WithOnlyATargetMatchesTunedScikitLearn) {
  const QualityCase& quality = GetParam();
  SKIP_WITHOUT_FILE(DataPath(quality.file));
  const std::string csv = ReadFile(DataPath(quality.file));
  const auto [training, test] = quality.test_file == nullptr
                                    ? HoldOutEveryFifthRow(csv)
                                    : std::pair(csv, ReadFile(DataPath(quality.test_file)));
  const TestServer server;
  const RunResult trained = server.Cli({"train", "m", "-", "--target", quality.target}, {training});
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  const RunResult evaluated = server.Cli({"evaluate", "m", "-", "--json"}, {test});
  ASSERT_EQ(evaluated.exit_code, 0) << evaluated.err;

  const json evaluation = json::parse(evaluated.out).at("evaluation");
  const bool regression = std::string(quality.metric) == "r2";
  const double figure =
      (regression ? evaluation.at("regression").at(0) : evaluation.at("classification"))
          .at(quality.metric);
  std::printf("%-10s %s %.4f\n", quality.name, quality.metric, figure);
  if (regression) {
    EXPECT_GE(figure, quality.scikit_learn - 0.01);
  } else {
    EXPECT_LE(figure, quality.scikit_learn * 1.02);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Accuracy, HeldOutQuality,
    testing::Values(
        QualityCase{"telco", "tabular/telco_churn.csv", nullptr, "Churn", "log_loss", 0.431},
        QualityCase{"bank", "tabular/bank.csv", nullptr, "y", "log_loss", 0.273},
        QualityCase{"california", "tabular/california_housing.csv", nullptr, "median_house_value",
                    "r2", 0.625},
        QualityCase{"wine", "tabular/winequality-white.csv", nullptr, "quality", "r2", 0.291},
        QualityCase{"mpg", "tabular/auto-mpg.csv", nullptr, "mpg", "r2", 0.797},
        QualityCase{"banking77", "text/banking77_train.csv", "text/banking77_test.csv", "category",
                    "log_loss", 0.389}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace linserve::harness
