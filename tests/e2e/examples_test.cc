#include <cstdlib>

#include <gmock/gmock.h>

#include "tests/e2e/printed_table.h"

namespace linserve::harness {
namespace {

class Example : public testing::Test {
 protected:
  void RunScript(const std::string& name, std::vector<std::string> arguments = {}) {
    arguments.insert(arguments.begin(), SourcePath("examples/" + name));
    const RunResult result = RunProgram(
        arguments, {.environment = {{"PATH", ProgramPath("") + ":" + std::getenv("PATH")},
                                    {"LINSERVE_SERVER", server_.address()}}});
    EXPECT_EQ(result.exit_code, 0) << result.err;
    out_ = "\n" + result.out;
  }

  // The output from the line that starts so.
  std::string From(const std::string& start) const {
    return out_.substr(out_.find("\n" + start) + 1);
  }

  // The number after a label at the start of a line.
  double Figure(const std::string& label) const {
    EXPECT_THAT(out_, testing::HasSubstr("\n" + label));
    return std::stod(From(label).substr(label.size()));
  }

  TestServer server_;
  std::string out_;
};

// The figures are statsmodels' for waiting against eruptions.
TEST_F(Example, DurationPredictsOldFaithfulsWait) {
  SKIP_WITHOUT_FILE(DataPath("tabular/faithful.csv"));
  RunScript("old-faithful.sh", {DataPath("tabular/faithful.csv")});
  EXPECT_THAT(ShownCoefficients(server_, "faithful"),
              testing::ElementsAre(testing::Pair("(intercept)", testing::DoubleNear(33.4744, 1e-4)),
                                   testing::Pair("duration", testing::DoubleNear(10.7296, 1e-4))));
  const auto prediction = PrintedColumns(From("prediction,"));
  EXPECT_NEAR(std::stod(prediction.at("lower").at(0)), 64.7238, 1e-3);
  EXPECT_NEAR(std::stod(prediction.at("upper").at(0)), 88.0621, 1e-3);
}

TEST_F(Example, TheMonthlyLoopPromotesOnlyWhatIsBetter) {
  SKIP_WITHOUT_FILE(DataPath("tabular/hotel_rates.csv"));
  RunScript("monthly-loop.sh", {DataPath("tabular/hotel_rates.csv")});
  EXPECT_THAT(From("== 2017-02"), testing::ContainsRegex("\n[a-z_]+,true,"));
  EXPECT_THAT(From("== 2017-04"), testing::HasSubstr("Declined: rates@default stays at version 3"));
  const auto history = PrintedColumns(server_.Cli({"history", "rates@default", "--evidence"}).out);
  EXPECT_THAT(history.at("verdict"), testing::ElementsAre("better", "better", ""));
  EXPECT_THAT(PrintedColumns(server_.Cli({"list", "rates"}).out).at("version"),
              testing::ElementsAre("2", "3", "4"));
}

TEST_F(Example, XorNeedsTheCrossTerm) {
  RunScript("xor.sh");
  EXPECT_LE(Figure("degree 1 accuracy:"), 0.6);
  EXPECT_EQ(Figure("degree 2 accuracy:"), 1);
  EXPECT_LT(ShownCoefficients(server_, "xor").at("x*z"), -0.1);
}

TEST_F(Example, RidgeCuresAnOverfittedPolynomial) {
  RunScript("overfitting.sh");
  EXPECT_LT(Figure("lambda 0 training rmse:"), Figure("lambda auto training rmse:"));
  EXPECT_GT(Figure("lambda 0 test rmse:"), 2 * Figure("lambda auto test rmse:"));
  EXPECT_LT(Figure("lambda auto test rmse:"), 0.2);  // the noise alone gives 0.14
}

TEST_F(Example, GaussianBasesTradeBiasForVariance) {
  RunScript("gaussian-bases.sh");
  EXPECT_GT(Figure("2 bases training rmse:"), Figure("8 bases training rmse:"));
  EXPECT_GT(Figure("8 bases training rmse:"), Figure("32 bases training rmse:"));
  EXPECT_LT(Figure("8 bases test rmse:"), 0.8 * Figure("2 bases test rmse:"));
  EXPECT_LT(Figure("8 bases test rmse:"), 0.8 * Figure("32 bases test rmse:"));
  EXPECT_EQ(ShownCoefficients(server_, "sine").size(), 1U + 8);
}

TEST_F(Example, OutliersMoveOnlyTheLeastSquaresClassifier) {
  RunScript("outliers.sh");
  EXPECT_NEAR(Figure("squared clean boundary:"), 0, 0.001);
  EXPECT_GT(Figure("squared outlying boundary:"), 0.3);
  EXPECT_NEAR(Figure("logistic outlying boundary:"), 0, 0.001);
}

TEST_F(Example, TextClassifierKnowsNewFormsOfWords) {
  RunScript("text-classifier.sh");
  EXPECT_THAT(PrintedColumns(From("message,")).at("prediction"),
              testing::ElementsAre("billing", "delivery", "support"));
}

TEST_F(Example, SeveralTargetsAreEachPredicted) {
  RunScript("several-targets.sh");
  EXPECT_GT(Figure("r2 of body_mass_g"), 0.8);
  EXPECT_GT(Figure("r2 of flipper_length_mm"), 0.8);
  const auto predictions = PrintedColumns(From("prediction_"));
  EXPECT_NEAR(std::stod(predictions.at("prediction_body_mass_g").at(0)), 3750, 400);
  EXPECT_NEAR(std::stod(predictions.at("prediction_flipper_length_mm").at(0)), 181, 15);
}

}  // namespace
}  // namespace linserve::harness
