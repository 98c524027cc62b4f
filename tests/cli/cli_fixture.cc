#include "tests/cli/cli_fixture.h"

#include <algorithm>
#include <sstream>

#include "client/cli/shared_names.h"
#include "files/text/names.h"

namespace linserve::cli {
namespace {

Words SplitText(const std::string& text, char separator) {
  Words pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

}  // namespace

std::string CliTest::File(const std::string& content) {
  return folder_.Write("file" + std::to_string(++files_), content);
}

harness::RunResult CliTest::Succeed(const Words& arguments, const std::string& input) {
  harness::RunResult result = server_.Cli(arguments, {.input = input});
  EXPECT_EQ(result.exit_code, 0) << testing::PrintToString(arguments) << '\n' << result.err;
  return result;
}

std::string CliTest::ErrorOf(const Words& arguments, const std::string& input) {
  const harness::RunResult result = server_.Cli(arguments, {.input = input});
  EXPECT_THAT(result.exit_code, testing::AnyOf(1, 2)) << testing::PrintToString(arguments);
  return result.err;
}

harness::RunResult CliTest::Train(const std::string& content, Words flags) {
  flags.insert(flags.begin(), {"train", "m", File(content)});
  return Succeed(flags);
}

std::string CliTest::Predict(const std::string& content, Words flags) {
  flags.insert(flags.begin(), {"predict", "m", File(content)});
  return Succeed(flags).out;
}

std::string CliTest::OnTerminal(const Words& arguments) {
  std::string command =
      ShellWord(harness::ProgramPath("linserve")) + " --server " + server_.address();
  for (const std::string& argument : arguments) command += " " + ShellWord(argument);
  harness::RunResult result = harness::RunProgram({"script", "-qec", command, "/dev/null"},
                                                  {.environment = {{"SHELL", "/bin/sh"}}});
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  std::erase(result.out, '\r');
  return result.out;
}

Words Lines(const std::string& text) { return SplitText(text, '\n'); }

Words CsvColumn(const std::string& csv, const std::string& name) {
  const Words lines = Lines(csv);
  const Words header = SplitText(lines.at(0), ',');
  const size_t position = std::ranges::find(header, name) - header.begin();
  Words cells;
  for (size_t i = 1; i < lines.size(); ++i)
    cells.push_back(SplitText(lines[i] + ',', ',').at(position));
  return cells;
}

std::vector<double> CsvNumbers(const std::string& csv, const std::string& name) {
  std::vector<double> numbers;
  for (const std::string& cell : CsvColumn(csv, name)) numbers.push_back(std::stod(cell));
  return numbers;
}

}  // namespace linserve::cli
