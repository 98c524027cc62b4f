// Files as people have them, through the real client and server.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/cli/cli_fixture.h"
#include "tests/cli/parsed_file.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using RealFiles = CliTest;

TEST_F(RealFiles, EveryFormatGivesTheModelAndPredictionsOfACleanFile) {
  const std::string clean =
      "x,day,côté,y\n1.5,2024-01-30,a,1\n2,2024-01-31,b,2.5\n,2024-02-01,a,4\n4,2024-02-02,b,3\n";
  const std::string spreadsheet =
      "\xef\xbb\xbfsep=;\r\nMy table;;;\r\n;;;\r\nx;day;co\u0302te\u0301;y;\r\n1,5;30.01.2024; "
      "a;1;\r\n"
      "2;31.01.2024;\"b\";2,5;\r\nNA;01.02.2024;a;4;\r\n4;02.02.2024;b;3;\r\n;;;;\r\n";
  const std::string json = R"({"x": 1.5, "day": "2024-01-30", "côté": "a", "y": 1}
      {"x": 2, "day": "2024-01-31", "côté": "b", "y": 2.5}
      {"x": null, "day": "2024-02-01", "côté": "a", "y": 4}
      {"y": 3, "x": 4, "day": "2024-02-02", "côté": "b"})";
  Train(clean, {"--target", "y", "--lambda", "1"});
  const std::string coefficients = Succeed({"show", "m", "--coefficients"}).out;
  const std::string predictions = Predict(clean);
  for (const std::string& form : {spreadsheet, json, Gzip(clean), Gzip(json)}) {
    Succeed({"train", "other", "-", "--target", "y", "--lambda", "1"}, form);
    EXPECT_EQ(Succeed({"show", "other", "--coefficients"}).out, coefficients);
    EXPECT_EQ(Succeed({"predict", "m", "-"}, form).out, predictions);
  }
  EXPECT_EQ(Lines(Predict("CO\u0302TE\u0301,extra,Day,X\na,?,30 Jan 2024,15e-1\n")).at(1),
            Lines(predictions).at(1));
}

TEST_F(RealFiles, ANameThatMatchesTwoColumnsIsRefused) {
  Train("x,y\n1,1.5\n2,3\n", {"--target", "y", "--lambda", "0"});
  EXPECT_THAT(CsvNumbers(Predict("X,x\n9,2\n"), "prediction"), AreNear({3}));
  EXPECT_THAT(ErrorOf({"predict", "m", File("x,x\n1,2\n")}), HasSubstr("both match"));
  EXPECT_THAT(ErrorOf({"train", "m", File("a,a,y\n1,2,3\n"), "--target", "y"}),
              HasSubstr("both match"));
}

TEST_F(RealFiles, TheSchemaTypesEachColumnAtPrediction) {
  Train("zip,rooms,y\n02134,3,1.5\n2134,3,2.5\nN1,3,4\nN1,4,14\n",
        {"--target", "y", "--categorical", "zip,rooms", "--lambda", "0"});
  EXPECT_THAT(CsvNumbers(Predict("zip,rooms\n02134,3.0\n2134.0,4\n"), "prediction"),
              AreNear({1.5, 12.5}));
  const harness::RunResult unseen = Succeed({"predict", "m", File("zip,rooms\nN1,4.0\nN1,many\n")});
  EXPECT_NEAR(CsvNumbers(unseen.out, "prediction").at(0), 14, 1e-9);
  EXPECT_THAT(unseen.err, HasSubstr("many"));
}

TEST_F(RealFiles, PredictionRecallsHowTheTrainingFileWasRead) {
  Train("t;x;kind;y\n01/02/2020;1,5;Big;1\n03/04/2020;-9;big;2,5\n05/06/2020;2;small;4\n",
        {"--target", "y", "--date-order", "dmy", "--missing", "-9", "--lowercase", "kind",
         "--lambda", "1"});
  EXPECT_EQ(Predict("t;x;kind\n03/04/2020;1,234;BIG\n03/04/2020;-9;Small\n"),
            Predict("t,x,kind\n2020-04-03,1.234,big\n2020-04-03,,small\n"));
}

TEST_F(RealFiles, NumericLabelsHaveOneSpelling) {
  Train("x,y\n1,+1\n2,1.0\n3,-1\n4,-1.0\n", {"--target", "y", "--lambda", "0.1"});
  EXPECT_EQ(Lines(Predict("x\n1\n")).at(0), "prediction,p_-1,p_1");
  EXPECT_THAT(Succeed({"evaluate", "m", File("x,y\n1,1.00\n")}).out,
              testing::ContainsRegex("accuracy +1 "));
}

TEST_F(RealFiles, NaIsALabelInADeclaredTarget) {
  const std::string file = "x,y\n1,NA\n2,NA\n3,EU\n4,EU\n";
  Train(file, {"--target", "y", "--categorical", "y", "--lambda", "0.1"});
  EXPECT_THAT(CsvColumn(Predict("x\n1\n"), "prediction"), ElementsAre("NA"));
  EXPECT_THAT(Succeed({"evaluate", "m", File(file)}).out, HasSubstr("on 4 rows"));
}

TEST_F(RealFiles, UnknownLabelsAreNamed) {
  Train("x,y\n1,<=50K\n2,>50K\n", {"--target", "y", "--lambda", "1"});
  EXPECT_THAT(ErrorOf({"evaluate", "m", File("x,y\n1,<=50K\n1,<=50K.\n2,>50K.\n")}),
              Mentions("line 3", "'<=50K.'", "'>50K.'", "'>50K'"));
}

TEST_F(RealFiles, AFileWithoutAHeaderNamesTheFlag) {
  const std::string file = "1,2.5\n2,5\n3,7.5\n";
  EXPECT_THAT(ErrorOf({"train", "m", File(file), "--target", "y"}),
              Mentions("line 1", "--columns"));
  Train(file, {"--target", "y", "--columns", "x,y", "--lambda", "0"});
  EXPECT_THAT(CsvNumbers(Predict("4\n", {"--columns", "x"}), "prediction"), AreNear({10}));
  EXPECT_THAT(Train(file, {"--target", "column2", "--no-header"}).out, HasSubstr("3 rows"));
}

TEST_F(RealFiles, LibsvmPredictionKeepsTheModelsWidthAndFirstIndex) {
  Train("1.5 0:1\n2.5 1:1\n4 0:1 1:1\n", {"--lambda", "0", "--no-intercept"});
  const harness::RunResult result = Succeed({"predict", "m", File("1:2 7:1\n")});
  EXPECT_THAT(CsvNumbers(result.out, "prediction"), AreNear({5}, 1e-6));
  EXPECT_THAT(result.err, Mentions("7:1", "beyond"));
}

TEST_F(RealFiles, AFaultAfterManyChunksStoresNothing) {
  const std::string file = "x,y\n" + Repeat("1,2\n2,3.5\n", 150000) + "oops,4\n";
  EXPECT_THAT(ErrorOf({"train", "m", "-", "--target", "y", "--lambda", "0"}, file),
              Mentions("line 300002", "oops"));
  // Stopping lets any fit that wrongly began finish.
  server_.Stop();
  server_.Start();
  EXPECT_EQ(Lines(Succeed({"list"}).out).size(), 1);
}

struct PublishedFile {
  const char* name;
  const char* path;
  Words flags;
  const char* rows;
  int inputs;
};

void PrintTo(const PublishedFile& file, std::ostream* out) { *out << file.name; }

class PublishedFileTest : public CliTest, public testing::WithParamInterface<PublishedFile> {};

// A fixed lambda keeps this quick. It has no bearing on how a file is read.
TEST_P(PublishedFileTest, TrainsAsPublished) {
  const std::string path = harness::DataPath(GetParam().path);
  SKIP_WITHOUT_FILE(path);
  Words command = {"train", "m", path, "--lambda", "0.1", "--json"};
  command.insert(command.end(), GetParam().flags.begin(), GetParam().flags.end());
  const auto model = nlohmann::json::parse(Succeed(command).out)["model"];
  EXPECT_EQ(model["summary"]["rows"], GetParam().rows);
  EXPECT_EQ(model["schema"]["inputs"].size(), GetParam().inputs);
}

INSTANTIATE_TEST_SUITE_P(
    Data, PublishedFileTest,
    testing::ValuesIn(std::vector<PublishedFile>{
        {"AirQuality",
         "tabular/AirQualityUCI.csv",
         {"--target", "T", "--missing", "-200"},
         "8991",
         14},
        {"AdultTest", "tabular/adult_test.csv", {"--target", "target"}, "16281", 14},
        {"AdultTrain", "tabular/adult_train.csv", {"--target", "target"}, "32561", 14},
        {"AutoMpg", "tabular/auto-mpg.csv", {"--target", "mpg"}, "398", 8},
        {"Bank", "tabular/bank.csv", {"--target", "y"}, "4521", 16},
        {"Bikes", "tabular/bike_day.csv", {"--target", "cnt"}, "731", 15},
        {"Housing",
         "tabular/california_housing.csv",
         {"--target", "median_house_value"},
         "20640",
         9},
        {"Faithful", "tabular/faithful.csv", {"--target", "waiting"}, "272", 2},
        {"Geyser", "tabular/geyser.csv", {"--target", "waiting"}, "299", 2},
        {"Linnerud", "tabular/linnerud.csv", {"--target", "Weight,Waist,Pulse"}, "20", 3},
        {"Penguins", "tabular/penguins.csv", {"--target", "species"}, "344", 7},
        {"Telco", "tabular/telco_churn.csv", {"--target", "Churn"}, "7043", 19},
        {"Wine", "tabular/winequality-white.csv", {"--target", "quality"}, "4898", 11},
        {"Sms", "text/SMSSpamCollection.tsv", {"--columns", "y,text", "--target", "y"}, "5574", 1},
        {"BankingTest", "text/banking77_test.csv", {"--target", "category"}, "3080", 1},
        {"BankingTrain", "text/banking77_train.csv", {"--target", "category"}, "10003", 1},
        {"A9a", "libsvm/a9a", {}, "32561", 1},
        {"A9aTest", "libsvm/a9a.t", {}, "16281", 1},
        {"Dna", "libsvm/dna.scale", {"--task", "classification"}, "2000", 1},
        {"DnaTest", "libsvm/dna.scale.t", {"--task", "classification"}, "1186", 1},
        {"Heart", "libsvm/heart_scale", {}, "270", 1},
    }),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace linserve::cli
