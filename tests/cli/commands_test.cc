// The commands, their flags and their output formats.

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/cli/cli_fixture.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Json = nlohmann::json;
using Commands = CliTest;

// Least squares gives y = 1.1 + 1.6 x, with residuals -0.1, 0.3, -0.3 and 0.1.
const std::string kLine = "x,y\n0,1\n1,3\n2,4\n3,6\n";
// Logistic regression gives p(yes) = 1/4 at x = 0 and 3/4 at x = 1.
const std::string kQuarters = "x,y\n0,no\n0,no\n0,no\n0,yes\n1,no\n1,yes\n1,yes\n1,yes\n";
const Words kUnpenalised = {"--target", "y", "--lambda", "0"};

TEST_F(Commands, PipedPredictionsAreALabelAndEachProbability) {
  Train(kQuarters, kUnpenalised);
  const std::string csv = Predict("x\n0\n1\n");
  EXPECT_EQ(Lines(csv).at(0), "prediction,p_no,p_yes");
  EXPECT_THAT(CsvColumn(csv, "prediction"), ElementsAre("no", "yes"));
  EXPECT_THAT(CsvNumbers(csv, "p_yes"), AreNear({0.25, 0.75}, 1e-4));
}

TEST_F(Commands, SeveralTargetsEachGetAColumn) {
  Train("x,a,b\n0,1.5,0\n1,2.5,-2\n2,3.5,-4\n",
        {"--target", "a", "--target", "b", "--lambda", "0"});
  const std::string csv = Predict("x\n10\n");
  EXPECT_EQ(Lines(csv).at(0), "prediction_a,prediction_b");
  EXPECT_THAT(CsvNumbers(csv, "prediction_b"), AreNear({-20}));
}

TEST_F(Commands, PipedCoefficientsHaveFourColumnsUnlessAskedForMore) {
  Train(kLine, {"--target", "y", "--lambda", "0", "--errors", "classical"});
  const std::string csv = Succeed({"show", "m", "--coefficients"}).out;
  EXPECT_EQ(Lines(csv).at(0), "output,feature,coefficient,std_error");
  EXPECT_THAT(CsvColumn(csv, "feature"), ElementsAre("(intercept)", "x"));
  EXPECT_THAT(CsvNumbers(csv, "coefficient"), AreNear({1.1, 1.6}));
  EXPECT_THAT(CsvNumbers(csv, "std_error"), AreNear({std::sqrt(0.07), std::sqrt(0.02)}));
  // The 0.75 quantile of Student's t with two degrees of freedom is sqrt(2/3).
  const std::string wide = Succeed({"show", "m", "--coefficients", "--interval", "0.5"}).out;
  EXPECT_NEAR(CsvNumbers(wide, "upper").at(1), 1.6 + std::sqrt(0.02 * 2 / 3), 1e-9);
}

TEST_F(Commands, ShowSaysThatStandardErrorsNeedLambdaZero) {
  Train(kLine, {"--target", "y", "--lambda", "0.5,2", "--tag", "owner=ops"});
  EXPECT_THAT(Succeed({"show", "m"}).out, Mentions("--lambda 0", "validation mse", "chosen",
                                                   "owner=ops", "\"targets\":[\"y\"]"));
  const harness::RunResult table = Succeed({"show", "m", "--coefficients"});
  EXPECT_THAT(CsvColumn(table.out, "std_error"), ElementsAre("", ""));
  EXPECT_THAT(table.err, HasSubstr("--lambda 0"));
}

TEST_F(Commands, PredictAddsWhatItsFlagsAskFor) {
  Train(kQuarters, kUnpenalised);
  const std::string csv =
      Predict("x\n1\n", {"--top", "1", "--scores", "--distances", "--contributions"});
  EXPECT_EQ(Lines(csv).at(0), "prediction,top1,top1_p,score,distance,baseline,contribution_x");
  EXPECT_THAT(CsvNumbers(csv, "score"), AreNear({std::log(3)}, 1e-3));
  EXPECT_THAT(CsvNumbers(csv, "distance"), AreNear({0.5}, 1e-3));
  EXPECT_THAT(CsvNumbers(csv, "contribution_x"), AreNear({std::log(3)}, 1e-3));
  EXPECT_THAT(CsvColumn(Predict("x\n0\n", {"--threshold", "0.2"}), "prediction"),
              ElementsAre("yes"));
  EXPECT_THAT(CsvColumn(Predict("x\n0\n", {"--cost", "yes:no=4"}), "prediction"),
              ElementsAre("yes"));

  Train(kLine, kUnpenalised);
  EXPECT_THAT(CsvNumbers(Predict("x\n1.5\n", {"--interval", "0.5"}), "upper"),
              AreNear({3.5 + std::sqrt(0.1 * 1.25 * 2 / 3)}));
}

TEST_F(Commands, KeptColumnsStayWithTheirRowsAcrossChunks) {
  Train("x,y\n0,0.5\n1,1.5\n2,2.5\n", kUnpenalised);
  constexpr int kRows = 30000;
  std::string file = "id,x,note\n";
  for (int i = 0; i < kRows; ++i) file += fmt::format("{0:06},{0},{1:n<200}\n", i, "");
  const std::string csv = Succeed({"predict", "m", "-", "--keep", "ID"}, file).out;
  const Words ids = CsvColumn(csv, "id");
  const std::vector<double> predictions = CsvNumbers(csv, "prediction");
  ASSERT_EQ(ids.size(), kRows);
  for (int i = 0; i < kRows; ++i) {
    ASSERT_EQ(ids[i], fmt::format("{:06}", i));
    ASSERT_NEAR(predictions[i], i + 0.5, 1e-6);
  }
}

TEST_F(Commands, EvaluateShowsTheModelBesideTheBaseline) {
  Train(kQuarters, kUnpenalised);
  EXPECT_THAT(Succeed({"evaluate", "m", File(kQuarters)}).out,
              testing::AllOf(testing::ContainsRegex("accuracy +0.75 +0.5\n"),
                             testing::ContainsRegex("\nno +3 +1\n")));
  const std::string weighted = File("x,y,w\n0,no,9\n0,yes,1\n");
  EXPECT_THAT(Succeed({"evaluate", "m", weighted, "--weight", "w"}).out,
              testing::ContainsRegex("accuracy +0.9 "));
}

TEST_F(Commands, EveryCommandWritesOneJsonDocument) {
  const auto json_of = [&](Words arguments) {
    arguments.emplace_back("--json");
    return Json::parse(Succeed(arguments).out);
  };
  const std::string file = File(kQuarters);
  EXPECT_EQ(json_of({"train", "m", file, "--target", "y", "--lambda", "0"})["default_version"],
            "1");
  EXPECT_EQ(json_of({"predict", "m", file})["predictions"][7]["prediction"], "yes");
  EXPECT_EQ(json_of({"evaluate", "m", file})["evaluation"]["classification"]["accuracy"], 0.75);
  EXPECT_EQ(json_of({"show", "m"})["schema"]["classes"], Json({"no", "yes"}));
  EXPECT_GT(json_of({"show", "m", "--coefficients"})["coefficients"][1]["inference"]["p_value"], 0);
  EXPECT_EQ(json_of({"list"})["models"][0]["name"], "m");
  EXPECT_EQ(json_of({"delete", "m", "--all-versions"})["versions"], Json::array({"1"}));
}

TEST_F(Commands, FlagsReachTheSpec) {
  std::string file = "a-b,c,note,site,w,junk,y\n";
  for (int i = 0; i < 60; ++i) {
    file += fmt::format("{},{},runs {},s{},1,x,{}\n", i % 7, i % 5 + 1, i % 2 ? "fast" : "slowly",
                        i % 6, i % 3 ? "<=50K" : "a=b");
  }
  const std::vector<Words> flags = {
      {"--target", "Y", "--weight", "w", "--drop", "junk", "--text", "note", "--refuse-unseen"},
      {"--derive", "d=a-b-c", "--derive", "l=log(c)", "--poly", "2", "--no-standardize"},
      {"--ngrams", "2", "--stem", "english", "--term-weighting", "counts"},
      {"--loss", "squared-hinge", "--lambda", "0.1", "--l1-ratio", "0.25", "--calibrate"},
      {"--positive", "<=50K", "--class-weight", "<=50K=2,a=b=0.5", "--threshold", "0.3"},
      {"--folds", "3", "--group-by", "site", "--seed", "7", "--tolerance", "1e-5", "--json"}};
  Words all;
  for (const Words& some : flags) all.insert(all.end(), some.begin(), some.end());
  const Json spec = Json::parse(Train(file, all).out)["model"]["spec"];
  const Json expected = Json::parse(R"({
    "targets": ["y"], "weight_column": "w",
    "inputs": {"drop": ["junk"], "unseen_levels": "UNSEEN_LEVELS_REFUSE"},
    "features": {
      "derived": [{"name": "d", "operation": "OPERATION_DIFFERENCE", "left": "a-b", "right": "c"},
                  {"name": "l", "operation": "OPERATION_LOG", "left": "c"}],
      "maps": [{"polynomial": {"degrees": [2]}},
               {"bag_of_words": {"weighting": "TERM_WEIGHTING_COUNTS", "ngrams": 2, "stemmer": "english"}}],
      "standardize": false},
    "loss": {"kind": "LOSS_SQUARED_HINGE", "positive_class": "<=50K", "calibrate": true,
             "class_weights": {"<=50K": 2, "a=b": 0.5}},
    "penalty": {"lambdas": [0.1], "l1_ratio": 0.25},
    "solver": {"tolerance": 1e-5},
    "validation": {"folds": 3, "group_column": "site", "seed": "7"},
    "decision": {"threshold": 0.3}})")
                            .flatten();
  const Json resolved = spec.flatten();
  for (const auto& field : expected.items()) {
    EXPECT_EQ(resolved.value(field.key(), Json()).dump(), field.value().dump()) << field.key();
  }
}

TEST_F(Commands, TheResolvedSpecTrainsTheSameModelAndFlagsOverrideIt) {
  const std::string file = "x,zip,y\n0,01,1\n1,02,3.5\n2,01,4\n3,02,6\n4,01,6\n5,02,9\n";
  Train(file, {"--target", "y", "--poly", "1,2"});
  const std::string predictions = Predict(file);
  const std::string spec = File(Lines(Succeed({"show", "m"}).out).back());
  Train(file, {"--spec", spec});
  EXPECT_THAT(CsvNumbers(Predict(file), "prediction"),
              AreNear(CsvNumbers(predictions, "prediction")));
  EXPECT_THAT(Train(file, {"--lambda", "7", "--spec", spec}).out, HasSubstr("lambda 7"));
  EXPECT_THAT(ErrorOf({"train", "m", File(file), "--spec", File("{\"tragets\": []}")}),
              HasSubstr("tragets"));
}

TEST_F(Commands, WordVectorsScoreAWordThatTrainingNeverSaw) {
  Train("note,y\ngood,1.5\nbad,-1.5\nfine,0.75\n",
        {"--target", "y", "--text", "note", "--lambda", "0", "--vectors",
         File("good 1.0\nbad -1.0\nfine 0.5\ngreat 2.0\n")});
  EXPECT_THAT(CsvNumbers(Predict("note\ngreat\n"), "prediction"), AreNear({3}));
}

TEST_F(Commands, VersionsAreListedAndDeletedOnlyByName) {
  Train(kLine, kUnpenalised);
  const Words flags = {"--target", "y", "--no-promote", "--alias", "next", "--request-id", "r"};
  EXPECT_THAT(Train(kLine, flags).out, HasSubstr("serves version 1"));
  Train(kLine, flags);
  EXPECT_THAT(CsvColumn(Succeed({"list"}).out, "aliases"), ElementsAre("default", "next"));
  EXPECT_THAT(ErrorOf({"delete", "m"}), HasSubstr("--all-versions"));
  EXPECT_THAT(ErrorOf({"delete", "m@2"}), HasSubstr("next"));
  Succeed({"delete", "m@2", "--force"});
  EXPECT_THAT(CsvColumn(Succeed({"list", "m"}).out, "version"), ElementsAre("1"));
}

TEST_F(Commands, SlipsGetASuggestion) {
  const std::string file = File("width,height\n1,2.5\n2,3\n3,5\n");
  Succeed({"train", "boxes", file, "--target", "height"});
  EXPECT_THAT(ErrorOf({"train", "m", file, "--target", "hieght"}), HasSubstr("mean 'height'?"));
  EXPECT_THAT(ErrorOf({"predict", "boxse", file}), HasSubstr("mean 'boxes'?"));
  EXPECT_THAT(ErrorOf({"predict", "boxes", File("widht\n1\n")}), HasSubstr("mean 'widht'?"));
  EXPECT_THAT(ErrorOf({"trian"}), HasSubstr("mean 'train'?"));
  EXPECT_THAT(ErrorOf({"train", "m", file, "--traget", "y"}), HasSubstr("mean '--target'?"));
  EXPECT_THAT(ErrorOf({"train", "m", file, "--loss", "hinje"}),
              Mentions("--loss", "mean 'hinge'?"));
}

TEST_F(Commands, TrainsHelpBeginsWithTheCommonestFlags) {
  const std::string help = Succeed({"train", "--help"}).out;
  EXPECT_EQ(help.find("\n  --"), help.find("Commonest:\n  --target") + 10);
  EXPECT_LT(help.find("\n  --features"), help.find("\nColumns"));
  EXPECT_GT(help.find("\n  --server"), help.find("\nSolver:"));
}

TEST_F(Commands, HelpHasExamples) {
  for (const std::string command : {"train", "predict", "evaluate", "show", "list", "delete"}) {
    EXPECT_THAT(Succeed({command, "--help"}).out, HasSubstr("Examples:\n  linserve " + command));
  }
}

TEST_F(Commands, AnAbsentServerIsNamed) {
  server_.Stop();
  EXPECT_THAT(ErrorOf({"list"}), Mentions(server_.address(), "linserve-server"));
  EXPECT_THAT(ErrorOf({"train", "m", File(kLine), "--target", "y"}), HasSubstr(server_.address()));
}

TEST_F(Commands, OutputThatCannotBeWrittenIsAFailure) {
  const harness::RunResult result =
      harness::RunProgram({"sh", "-c", "\"$0\" list > /dev/full", harness::ProgramPath("linserve")},
                          {.environment = {{"LINSERVE_SERVER", server_.address()}}});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("cannot write"));
}

}  // namespace
}  // namespace linserve::cli
