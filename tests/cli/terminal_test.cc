// What a person sees, and what users' text can and cannot do to a terminal or a spreadsheet.

#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "client/cli/shared_names.h"
#include "files/text/names.h"
#include "tests/cli/cli_fixture.h"
#include "tests/cli/parsed_file.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Terminal : public CliTest {
 protected:
  // A command line for a process that the test steers itself.
  Words TrainCommandLine(const std::string& path, const Words& flags) const {
    Words command = {harness::ProgramPath("linserve"),
                     "--server",
                     server_.address(),
                     "train",
                     "m",
                     path,
                     "--target",
                     "y"};
    command.insert(command.end(), flags.begin(), flags.end());
    return command;
  }

  std::string Pipe() {
    std::string path = folder_.Path("pipe");
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    return path;
  }
};

TEST_F(Terminal, TrainingShowsProgressAndThenASummary) {
  const std::string file = File("x,kind,y\n" + Repeat("1,a,no\n2,b,yes\n3,a,yes\n2,b,no\n", 10));
  const Words command = {"train", "m", file, "--target", "y"};
  EXPECT_THAT(OnTerminal(command),
              Mentions("uploading  [###", "m@1: classification with the logistic loss",
                       "positive: yes", "category    kind", "best of", "validation  log_loss"));
  EXPECT_THAT(Succeed(command).err, Not(HasSubstr("uploading")));
}

TEST_F(Terminal, TablesAreAlignedByDisplayWidth) {
  Train("x,y\n0,0.5\n1,1.5\n2,2.5\n", {"--target", "y", "--lambda", "0"});
  EXPECT_THAT(Lines(OnTerminal({"predict", "m", File("id,x\n東京都,1\né,100\n"), "--keep", "id"})),
              ElementsAre("id      prediction",  //
                          "東京都         1.5",  //
                          "é            100.5"));
  EXPECT_THAT(OnTerminal({"show", "m", "--coefficients"}),
              testing::ContainsRegex("std_error +p_value"));
}

TEST_F(Terminal, UsersTextCannotBecomeAnEscape) {
  const std::string file =
      File("\x1b[31mx,y\n" + Repeat("a\x1b[2J,\x1b]0;title\x07\nb\u009b,no\n", 3));
  const std::vector<Words> commands = {{"train", "m", file, "--target", "y"},
                                       {"predict", "m", file},
                                       {"predict", "m", file, "--json"},
                                       {"evaluate", "m", file},
                                       {"show", "m"},
                                       {"show", "m", "--json"},
                                       {"show", "m", "--coefficients"}};
  for (const Words& command : commands) {
    const harness::RunResult piped = Succeed(command);
    for (const std::string& seen : {OnTerminal(command), piped.out + piped.err}) {
      EXPECT_THAT(seen, testing::AnyOf(HasSubstr("\\x1b"), HasSubstr("\\u001b")));
      EXPECT_EQ(seen.find_first_of("\x1b\x07\x9b"), std::string::npos) << seen;
    }
  }
}

TEST_F(Terminal, CsvCellsCannotBecomeFormulasUnlessRaw) {
  Train("x,y\n0,=1+1\n1,-1\n0,=1+1\n1,b\n1,-1\n", {"--target", "y", "--lambda", "0.01"});
  const std::string file = File("id,x\n@SUM(A1),0\n-5,1\n+cmd,1\n-2+3,1\n");
  const harness::RunResult safe = Succeed({"predict", "m", file, "--keep", "id"});
  EXPECT_THAT(CsvColumn(safe.out, "id"), ElementsAre("'@SUM(A1)", "-5", "'+cmd", "'-2+3"));
  EXPECT_THAT(CsvColumn(safe.out, "prediction"), ElementsAre("'=1+1", "-1", "-1", "-1"));
  EXPECT_THAT(Lines(safe.err), ElementsAre(HasSubstr("--raw")));

  const harness::RunResult raw = Succeed({"predict", "m", file, "--raw"});
  EXPECT_EQ(CsvColumn(raw.out, "prediction").at(0), "=1+1");
  EXPECT_EQ(raw.err, "");
  const auto json = nlohmann::json::parse(Succeed({"predict", "m", file, "--json"}).out);
  EXPECT_EQ(json["predictions"][0]["prediction"], "=1+1");
}

TEST_F(Terminal, CtrlCDuringTheUploadStoresNothing) {
  const std::string path = Pipe();
  harness::Process client(TrainCommandLine(path, {"--lambda", "0"}));
  std::ofstream pipe(path);
  pipe << "x,y\n" << Repeat("1.000000,2\n2,3.500000\n", 200000) << std::flush;
  client.Signal(SIGINT);
  const harness::RunResult result = client.Wait();
  EXPECT_EQ(result.exit_code, 128 + SIGINT);
  EXPECT_EQ(result.err, "error: cancelled\n");
  server_.Stop();
  server_.Start();
  EXPECT_EQ(Lines(Succeed({"list"}).out).size(), 1);
}

TEST_F(Terminal, CtrlCDuringTheFitEndsItOnTheServer) {
  // The perceptron never settles on rows that no line separates.
  const std::string file = File("x,y\n" + Repeat("1,a\n1,b\n2,a\n2,b\n", 100));
  std::string command = "echo $$; exec";
  for (const std::string& word : TrainCommandLine(
           file, {"--loss", "perceptron", "--lambda", "0", "--max-iterations", "1000000000"})) {
    command += " " + ShellWord(word);
  }
  harness::Process terminal({"script", "-qefc", command, "/dev/null"},
                            {.environment = {{"SHELL", "/bin/sh"}}});
  ASSERT_TRUE(harness::Eventually(
      [&] { return terminal.Out().find("fitting") != std::string::npos || !terminal.Running(); }));
  ASSERT_TRUE(terminal.Running()) << terminal.Out();
  kill(std::stoi(terminal.Out()), SIGINT);
  EXPECT_THAT(terminal.Wait().out, HasSubstr("error: cancelled"));
  EXPECT_TRUE(
      harness::Eventually([&] { return server_.Log().find("CANCELLED") != std::string::npos; }));
  EXPECT_EQ(Lines(Succeed({"list"}).out).size(), 1);
}

TEST_F(Terminal, MemoryDoesNotGrowWithTheFile) {
  constexpr int kMegabytes = 100;
  const std::string path = Pipe();
  harness::Process client(TrainCommandLine(path, {"--lambda", "0", "--drop", "note"}));
  std::ofstream pipe(path);
  pipe << "x,y,note\n";
  const std::string megabyte = Repeat("1,2.5," + std::string(1000, 'n') + "\n", 1000);
  for (int i = 0; i < kMegabytes; ++i) pipe << megabyte;
  const std::string status = harness::ReadFile("/proc/" + std::to_string(client.pid()) + "/status");
  pipe.close();
  EXPECT_LT(std::stoi(status.substr(status.find("VmHWM:") + 6)), 60 * 1024) << "peak kB";
  EXPECT_THAT(client.Wait().out, HasSubstr("100000 rows"));
}

}  // namespace
}  // namespace linserve::cli
