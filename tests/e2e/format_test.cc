#include <filesystem>
#include <sstream>

#include "tests/e2e/client.h"
#include "tests/harness/postgres.h"

namespace linserve::e2e {
namespace {

std::string Fixture(const std::string& name) {
  return harness::SourcePath("tests/e2e/format-1/" + name);
}

// The values or probabilities in a CSV table without quotes, row after row. Labels are left out.
std::vector<double> NumbersOf(const std::string& csv) {
  std::vector<double> numbers;
  std::istringstream rows(csv.substr(csv.find('\n') + 1));
  for (std::string row; std::getline(rows, row);) {
    std::istringstream cells(csv.starts_with("prediction,p_") ? row.substr(row.find(',')) : row);
    for (std::string cell; std::getline(cells, cell, ',');) {
      if (double number = 0; std::istringstream(cell) >> number) numbers.push_back(number);
    }
  }
  return numbers;
}

void ExpectRecordedNumbers(const harness::RunResult& result, const std::string& file) {
  ASSERT_EQ(result.exit_code, 0) << result.err;
  const std::vector<double> recorded = NumbersOf(harness::ReadFile(Fixture(file)));
  ASSERT_FALSE(recorded.empty());
  EXPECT_THAT(NumbersOf(result.out), testing::Pointwise(testing::DoubleNear(1e-11), recorded))
      << file;
}

void ExpectRecordedPredictions(const TestServer& server) {
  for (const std::string model : {"maps", "stemmed", "softmax", "calibrated", "sparse"}) {
    ExpectRecordedNumbers(server.Cli({"predict", model, Fixture("rows.jsonl")}), model + ".csv");
  }
  ExpectRecordedNumbers(server.Cli({"predict", "line", Fixture("rows.jsonl"), "--interval", "0.9"}),
                        "line.csv");
}

void ExpectRecordedRegistry(const TestServer& server) {
  ExpectRecordedPredictions(server);
  EXPECT_EQ(server.Cli({"alias", "line"}).out,
            "alias,version,candidate,share\ncanary,1,2,0.25\ndefault,1,,\n");
  const Client client(server);
  v1::TrainRequest retry = LineRequest("line", 2);
  retry.set_request_id("first");
  EXPECT_THAT(client.Call(&Stub::Train, retry).status,
              FailsWith(StatusCode::INVALID_ARGUMENT, "line@1"));
  EXPECT_EQ(client.TrainLine("line", 2), 4);
}

class Format1 : public testing::Test {
 protected:
  Format1() {
    server_.Stop();
    std::filesystem::remove_all(server_.data_dir());
    std::filesystem::create_directory(server_.data_dir());
    std::filesystem::copy(Fixture("registry.sqlite3"), server_.data_dir());
    server_.Start();
  }

  TestServer server_;
};

TEST_F(Format1, ASqliteRegistryKeepsItsPredictionsAliasesNumbersAndRequestIds) {
  ExpectRecordedRegistry(server_);
}

TEST_F(Format1, APostgresRegistryKeepsItsPredictionsAliasesNumbersAndRequestIds) {
  const std::string url = harness::Postgres::Shared().NewDatabase();
  harness::Postgres::Sql(url, harness::ReadFile(Fixture("postgresql.sql")));
  ExpectRecordedRegistry(TestServer({"--store", url}));
}

TEST_F(Format1, ExportedFilesImportAndKeepTheirPredictions) {
  const TestServer empty;
  for (const std::string model : {"maps", "stemmed", "softmax", "calibrated", "sparse", "line"}) {
    const harness::RunResult result = empty.Cli({"import", model, Fixture(model + ".model")});
    ASSERT_EQ(result.exit_code, 0) << result.err;
  }
  ExpectRecordedPredictions(empty);
}

void ExpectRegistryOfFormat2(const TestServer& server) {
  const auto in_folder = [](const std::string& name) { return "../format-2/" + name; };
  for (const auto& [model, rows] :
       {std::pair<std::string, std::string>("curves", "curves-rows.csv"),
        {"tables", "curves-rows.csv"},
        {"line", "line-rows.csv"}}) {
    ExpectRecordedNumbers(server.Cli({"predict", model, Fixture(in_folder(rows))}),
                          in_folder(model + ".csv"));
  }
  for (const std::string model : {"rates", "logged"}) {
    ExpectRecordedNumbers(server.Cli({"predict", model, Fixture(in_folder("responses-rows.csv")),
                                      "--interval", "0.8"}),
                          in_folder(model + ".csv"));
  }
  EXPECT_THAT(server.Cli({"history", "line", "--evidence"}).out,
              testing::ContainsRegex("promote,default,2,,,line@1,30,mse,.*,better"));
  EXPECT_EQ(server.Cli({"drift", "line", Fixture(in_folder("line-rows.csv")), "--check"}).exit_code,
            0);
  EXPECT_EQ(Client(server).TrainLine("line", 2), 3);
}

TEST(Format2, ASqliteRegistryKeepsItsPredictionsEvidenceAndNumbers) {
  TestServer server;
  server.Stop();
  std::filesystem::remove_all(server.data_dir());
  std::filesystem::create_directory(server.data_dir());
  std::filesystem::copy(Fixture("../format-2/registry.sqlite3"), server.data_dir());
  server.Start();
  ExpectRegistryOfFormat2(server);
}

TEST(Format2, APostgresRegistryKeepsItsPredictionsEvidenceAndNumbers) {
  const std::string url = harness::Postgres::Shared().NewDatabase();
  harness::Postgres::Sql(url, harness::ReadFile(Fixture("../format-2/postgresql.sql")));
  ExpectRegistryOfFormat2(TestServer({"--store", url}));
}

TEST_F(Format1, TheJsonFormScoresTheSameWithoutLinserve) {
  const harness::TempDir folder;
  for (const std::string model : {"maps", "softmax", "calibrated", "sparse"}) {
    const std::string json =
        folder.Write("model.json", server_.Cli({"export", model, "--json"}).out);
    ExpectRecordedNumbers(
        harness::RunProgram({"python3", harness::SourcePath("examples/score.py"), json},
                            {harness::ReadFile(Fixture("rows.jsonl"))}),
        model + ".csv");
  }
}

}  // namespace
}  // namespace linserve::e2e
