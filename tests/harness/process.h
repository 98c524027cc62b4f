#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/files.h"

namespace linserve::harness {

struct RunOptions {
  // Standard input, which the program sees as a pipe.
  std::string input;
  // Added to the test's own environment, from which LINSERVE_* variables are left out.
  std::map<std::string, std::string> environment;
};

struct RunResult {
  int exit_code = 0;  // 128 + N after signal N, and 127 if there is no such program
  std::string out;
  std::string err;
};

// A running program. It is killed with this object, or when the thread that started it ends.
class Process {
 public:
  // The first word is a path, or a name to find on PATH.
  explicit Process(std::vector<std::string> command, const RunOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool Running();
  void Signal(int signal);
  RunResult Wait();

  // What the program has written so far.
  std::string Out() const;
  std::string Err() const;

 private:
  void Reap(int flags);

  TempDir files_;
  pid_t pid_ = -1;
  pid_t feeder_ = -1;
  std::optional<int> exit_code_;
};

// Runs a program to its end.
RunResult RunProgram(std::vector<std::string> command, const RunOptions& options = {});

// Polls until the condition holds. False after two minutes, which only a fault should take.
bool Eventually(const std::function<bool()>& condition);

}  // namespace linserve::harness
