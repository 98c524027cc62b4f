#include "tests/harness/test_server.h"

#include <csignal>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace linserve::harness {

std::string LoggedAddress(const std::string& log) {
  constexpr std::string_view kKey = R"("address":")";
  const size_t key = log.find(kKey);
  if (key == std::string::npos) return "";
  const size_t first = key + kKey.size();
  const size_t end = log.find('"', first);
  return end == std::string::npos ? "" : log.substr(first, end - first);
}

RunResult RunCli(const std::vector<std::string>& arguments, const RunOptions& options) {
  std::vector<std::string> command = {ProgramPath("linserve")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return RunProgram(std::move(command), options);
}

TestServer::TestServer(std::vector<std::string> flags) : flags_(std::move(flags)) { Start(); }

void TestServer::Start(bool keep_port) {
  std::vector<std::string> command = {ProgramPath("linserve-server"), "--listen",
                                      keep_port ? address_ : "127.0.0.1:0", "--data-dir",
                                      data_dir()};
  command.insert(command.end(), flags_.begin(), flags_.end());
  command.insert(command.begin(), launcher_.begin(), launcher_.end());
  process_.emplace(std::move(command));
  Eventually([&] {
    address_ = LoggedAddress(Log());
    return !address_.empty() || !process().Running();
  });
  if (address_.empty()) throw std::runtime_error("linserve-server did not start: " + Log());
}

RunResult TestServer::Cli(std::vector<std::string> arguments, const RunOptions& options) const {
  arguments.insert(arguments.begin(), {"--server", address_});
  return RunCli(arguments, options);
}

void TestServer::RestartWithDataLimit(size_t bytes) {
  Stop();
  launcher_ = {"prlimit", "--data=" + std::to_string(bytes)};
  Start();
}

int TestServer::Stop() {
  process().Signal(SIGTERM);
  return process().Wait().exit_code;
}

void TestServer::Kill() {
  process().Signal(SIGKILL);
  process().Wait();
}

}  // namespace linserve::harness
