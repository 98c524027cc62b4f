// The HTML report, as headless Chromium draws it.

#include <unistd.h>

#include <fmt/core.h>

#include "tests/cli/cli_fixture.h"

namespace linserve::cli {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Report : public CliTest {
 protected:
  void SetUp() override {
    if (harness::RunProgram({"chromium", "--version"}).exit_code != 0) {
      GTEST_SKIP() << "chromium is absent";
    }
  }

  // Trains on the rows, and returns the elements that the page's script adds to its body.
  std::string Draw(const std::string& rows, const Words& flags) {
    Train(rows, flags);
    Succeed({"evaluate", "m", File(rows), "--report", page_});
    Words command = {"chromium",
                     "--headless",
                     "--disable-gpu",
                     "--disable-dev-shm-usage",
                     "--disable-background-networking",
                     "--host-resolver-rules=MAP * ~NOTFOUND",
                     "--user-data-dir=" + folder_.Path("browser"),
                     "--enable-logging=stderr",
                     "--dump-dom",
                     "file://" + page_};
    if (geteuid() == 0) command.emplace_back("--no-sandbox");  // it does not start otherwise
    const harness::RunResult browser = harness::RunProgram(command);
    // A script's error, or a request that the page's policy blocks, goes to the console.
    EXPECT_THAT(browser.err, Not(HasSubstr(":CONSOLE")));
    EXPECT_TRUE(browser.out.find("<body data-drawn=\"true\">") != std::string::npos);
    return browser.out.substr(browser.out.rfind("</script>") + 1);
  }

  const std::string page_ = folder_.Path("report.html");
};

TEST_F(Report, LabelsThatHoldHtmlStayText) {
  const Words labels = {"</script><script>throw 1</script>", "<img src=x onerror=alert(1)>",
                        "<!--"};
  std::string rows = "<b>a</b>,b,y\n";
  for (int i = 0; i < 90; ++i)
    rows += fmt::format("{},{},{}\n", i % 3 + i % 5, i % 7, labels[i % 3]);
  const std::string page = Draw(rows, {"--target", "y"});
  EXPECT_THAT(
      page, Mentions(">&lt;img src=x onerror=alert(1)&gt;</th>", "baseline 0.333",
                     "Decision boundary", "Confusion matrix", "ROC</h2>", "Precision and recall",
                     "Calibration", "Largest coefficients", "Training and validation error by λ"));
  EXPECT_THAT(page, Not(HasSubstr("<img src=\"x\"")));
}

TEST_F(Report, ARegressionShowsItsCurveAndASampleOfItsResiduals) {
  std::string rows = "x,y\n";
  for (int i = 0; i < 50000; ++i)
    rows += fmt::format("{},{}\n", i % 97, (i % 97) * (i % 97) + i % 13);
  EXPECT_THAT(Draw(rows, {"--target", "y", "--poly", "1,2", "--lambda", "0"}),
              Mentions("Fitted curve of y", "Residuals of y", "A random 2,000 of the rows",
                       "error by degree", "evaluated on 50,000"));
  EXPECT_LT(harness::ReadFile(page_).size(), 400000);
}

TEST_F(Report, ALassoShowsItsPathAndACountItsTenths) {
  std::string rows = "a,b,c,y\n";
  for (int i = 0; i < 200; ++i)
    rows += fmt::format("{},{},{},{}\n", i % 5, i % 7, i % 11, i % 5 + i % 3);
  EXPECT_THAT(Draw(rows, {"--target", "y", "--loss", "poisson", "--l1-ratio", "1"}),
              Mentions("Lasso path", "Actual against expected: y", "deviance explained"));
}

TEST_F(Report, RareCountsGetALorenzCurveInPlaceOfResiduals) {
  std::string rows = "x,years,y\n";
  for (int i = 0; i < 400; ++i)
    rows += fmt::format("{},{},{}\n", i % 10, 1 + i % 3, i % 10 > 5 && i % 7 < 2 ? 1 : 0);
  const std::string page =
      Draw(rows, {"--target", "y", "--loss", "poisson", "--exposure", "years", "--lambda", "0"});
  EXPECT_THAT(page, Mentions("Lorenz curve: y", "Gini index<b>", "deviance explained<b>"));
  EXPECT_THAT(page, Not(HasSubstr("Residuals of y")));
}

TEST_F(Report, AutomaticFeaturesShowTheirCurvesLevelsAndPairs) {
  std::string rows = "x,<i>g</i>,y\n";
  for (int i = 0; i < 900; ++i) {
    const int x = i * 7 % 101;
    rows += fmt::format("{},g{},{}\n", x, i % 3, (x - 50) * (x - 50) + 30 * x * (i % 3) + i % 13);
  }
  EXPECT_THAT(Draw(rows, {"--target", "y", "--features", "auto"}),
              Mentions("Effect of x</h2>", "two standard errors", "Effect of &lt;i&gt;g",
                       "Effect of x:&lt;i&gt;g", "Grey cells had no rows"));
}

TEST_F(Report, ManyClassesGetACompactMatrixAndTheirCommonestMistakes) {
  std::string rows = "kind,y\n";
  for (int i = 0; i < 770; ++i) rows += fmt::format("k{},class {}\n", i % 77 / 2, i % 77);
  EXPECT_THAT(Draw(rows, {"--target", "y", "--lambda", "0.01"}),
              Mentions("matrix dense", "class 76", "Commonest mistakes", "three weakest"));
}

TEST_F(Report, AModelWithoutProbabilitiesHasNoCalibration) {
  const std::string page = Draw("x,y\n1,0\n2,0\n3,1\n4,0\n5,1\n6,1\n",
                                {"--target", "y", "--loss", "hinge", "--lambda", "0.1"});
  EXPECT_THAT(page, Mentions("Predicted class", "ROC</h2>"));
  EXPECT_THAT(page, Not(HasSubstr("Calibration")));
}

using ReportFile = CliTest;

TEST_F(ReportFile, NeverOverwritesTheData) {
  const std::string rows = "x,y\n1,1.5\n2,3\n";
  Train(rows, {"--target", "y", "--lambda", "0"});
  const std::string file = File(rows);
  EXPECT_THAT(ErrorOf({"evaluate", "m", file, "--report", file}), HasSubstr("overwrite"));
  EXPECT_EQ(harness::ReadFile(file), rows);
  EXPECT_THAT(ErrorOf({"evaluate", "m", file, "--report", folder_.Path("no/such.html")}),
              HasSubstr("cannot write"));
}

}  // namespace
}  // namespace linserve::cli
