#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/e2e/client.h"
#include "tests/harness/postgres.h"

namespace linserve::e2e {
namespace {

namespace fs = std::filesystem;

// Trains the two names whose versions m@2 and later@1 were lost. Returns the new version of m.
uint64_t ExpectLostVersionsStayLost(const Client& client) {
  const uint64_t version = client.TrainLine("m", -5);
  EXPECT_EQ(client.TrainLine("m", -6), version + 1);
  client.TrainLine("later", -7);
  for (const char* lost : {"m@2", "later@1"}) {
    EXPECT_EQ(client.PredictAtOne(lost).status.error_code(), StatusCode::NOT_FOUND) << lost;
  }
  EXPECT_NEAR(client.PredictAtOne("m@1").value().values(0), 1, 1e-12);
  const std::string request = fmt::format(R"({{"model": "m@{}"}})", version);
  EXPECT_EQ(client.Call(&Stub::GetDrift, request).value().drift().rows(), 0);
  return version;
}

void MakeVersionsToLose(const Client& client) {
  ASSERT_EQ(client.TrainLine("m", 10), 2);
  ASSERT_EQ(client.TrainLine("later", 10), 1);
  client.PredictAtOne("m@2").value();
}

class Restore : public testing::Test {
 protected:
  Restore() { Client(server_).TrainLine("m", 1); }

  // `limit` is a shell's command that runs first.
  harness::RunResult BackUp(const std::string& limit = ":") const {
    return harness::RunProgram({"bash", "-c", limit + R"(; exec "$@")", "bash",
                                harness::ProgramPath("linserve-server"), "--data-dir",
                                server_.data_dir(), "--backup", backup_});
  }

  void StartOn(const std::string& file) {
    server_.Stop();
    fs::remove_all(server_.data_dir());
    fs::create_directory(server_.data_dir());
    fs::copy(file, server_.data_dir() + "/registry.sqlite3");
    server_.Start();
  }

  TestServer server_;
  const harness::TempDir folder_;
  const std::string backup_ = folder_.Path("backup");
};

TEST_F(Restore, ABackupOfARunningServerKeepsItsAliasesAndHistory) {
  ASSERT_EQ(server_.Cli({"alias", "m@staging", "1"}).exit_code, 0);
  ASSERT_EQ(BackUp().exit_code, 0);
  EXPECT_THAT(BackUp().err, HasSubstr("File exists"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
  const std::string history = server_.Cli({"history", "m"}).out;
  ASSERT_EQ(server_.Cli({"delete", "m", "--all-versions"}).exit_code, 0);
  StartOn(backup_);
  EXPECT_EQ(server_.Cli({"history", "m"}).out, history);
  EXPECT_NEAR(Client(server_).PredictAtOne("m@staging").value().values(0), 1, 1e-12);
}

TEST_F(Restore, NoNumberIsGivenOutAgainHoweverOftenOneBackupIsRestored) {
  ASSERT_EQ(BackUp().exit_code, 0);
  MakeVersionsToLose(Client(server_));
  StartOn(backup_);
  const uint64_t first = ExpectLostVersionsStayLost(Client(server_));
  StartOn(backup_);
  const uint64_t second = ExpectLostVersionsStayLost(Client(server_));
  EXPECT_GT(second, first + 1);

  server_.Stop();
  server_.Start();
  EXPECT_EQ(Client(server_).TrainLine("m", 3), second + 2);
  const std::string number = std::to_string(second);
  EXPECT_EQ(server_.Cli({"alias", "m@live", number}).exit_code, 0);
  EXPECT_THAT(server_.Cli({"list", "m"}).out, HasSubstr("m," + number + ",live"));
}

TEST_F(Restore, ABackupThatFailsOrIsKilledLeavesNoFileAndCanBeRepeated) {
  Client(server_).Call(&Stub::Train, WideRequest(500'000)).value();
  EXPECT_EQ(BackUp("ulimit -f 100").exit_code, 1);
  EXPECT_TRUE(fs::is_empty(folder_.path()));
  {
    harness::Process killed({harness::ProgramPath("linserve-server"), "--data-dir",
                             server_.data_dir(), "--backup", backup_});
    while (fs::is_empty(folder_.path()) && killed.Running()) std::this_thread::yield();
    killed.Signal(SIGKILL);
    killed.Wait();
  }
  // It may have finished before the signal came.
  if (!fs::exists(backup_)) {
    ASSERT_EQ(BackUp().exit_code, 0);
  }
  StartOn(backup_);
  EXPECT_THAT(Client(server_).Versions(), ElementsAre("m@1", "wide@1"));
}

TEST_F(Restore, AnEmptyOrCutFileIsNoRegistry) {
  ASSERT_EQ(BackUp().exit_code, 0);
  const std::string whole = harness::ReadFile(backup_);
  for (const size_t bytes : {size_t{0}, size_t{1}, size_t{4096}, whole.size() / 2}) {
    const harness::TempDir restored;
    restored.Write("registry.sqlite3", whole.substr(0, bytes));
    const harness::RunResult result =
        harness::RunProgram({"timeout", "20", harness::ProgramPath("linserve-server"), "--listen",
                             "127.0.0.1:0", "--data-dir", restored.path()});
    EXPECT_EQ(result.exit_code, 1) << bytes;
    EXPECT_THAT(result.err, HasSubstr("restore a backup")) << bytes;
  }
}

TEST(RestoreOfPostgres, GivesNoNumberOutAgainUnderARunningServer) {
  const std::string url = harness::Postgres::Shared().NewDatabase();
  const TestServer server({"--store", url});
  const Client client(server);
  client.TrainLine("m", 1);
  const std::string dump = harness::RunProgram({harness::Postgres::Program("pg_dump"), "--clean",
                                                "--schema=linserve", url})
                               .out;
  MakeVersionsToLose(client);
  harness::Postgres::Sql(
      url,
      "BEGIN; SELECT pg_advisory_xact_lock(x'6c696e7365727665'::bigint);\n" + dump + "COMMIT;");
  ExpectLostVersionsStayLost(client);
}

}  // namespace
}  // namespace linserve::e2e
