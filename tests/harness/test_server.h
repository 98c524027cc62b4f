#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/harness/files.h"
#include "tests/harness/process.h"

namespace linserve::harness {

// The address that a server logs once it listens. Empty until then.
std::string LoggedAddress(const std::string& log);

// Runs the real command-line client.
RunResult RunCli(const std::vector<std::string>& arguments, const RunOptions& options = {});

// The real linserve-server, on a free loopback port and with a data folder of its own.
class TestServer {
 public:
  // Returns once the server listens. Throws, with its log, if it does not start.
  explicit TestServer(std::vector<std::string> flags = {});

  // HOST:PORT. Each start takes a new port, unless it is told to keep the last.
  const std::string& address() const { return address_; }
  std::string data_dir() const { return folder_.Path("data"); }
  Process& process() { return process_.value(); }
  std::string Log() const { return process_.value().Err(); }

  // Runs the real command-line client against this server.
  RunResult Cli(std::vector<std::string> arguments, const RunOptions& options = {}) const;

  // Sends SIGTERM, waits, and returns the exit code.
  int Stop();
  // Sends SIGKILL and waits.
  void Kill();
  // Under `ulimit -d`, which the server's allocator adapts to at the start.
  void RestartWithDataLimit(size_t bytes);
  // Starts again on the same data folder, after Stop or Kill.
  void Start(bool keep_port = false);

 private:
  std::vector<std::string> flags_;
  std::vector<std::string> launcher_;
  TempDir folder_;
  std::optional<Process> process_;
  std::string address_;
};

}  // namespace linserve::harness
