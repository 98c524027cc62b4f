#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/harness/files.h"
#include "tests/harness/process.h"

namespace linserve::harness {

// A real PostgreSQL with a folder of its own, on a free loopback port. Its calls throw on failure.
class Postgres {
 public:
  static constexpr const char* kPassword = "sesame-4-tests";

  // The one that a test program's tests share. The main thread must be the first to ask.
  static Postgres& Shared();

  // Makes an empty database, and returns its URL.
  std::string NewDatabase();
  // Runs statements with psql, and returns what it prints.
  static std::string Sql(const std::string& url, const std::string& statements);
  // One of PostgreSQL's programs.
  static std::string Program(const std::string& name);

  // Ends it with no checkpoint and no goodbye, as a crash does.
  void Crash();
  // Starts it on the same port and data, unless it runs. Returns once it takes connections.
  void Start();
  // Between these, its connections stay open and nothing answers.
  void Freeze();
  void Thaw();

 private:
  Postgres();
  ~Postgres();  // NOLINT(bugprone-exception-escape)

  std::string Url(const std::string& database) const;
  void SignalAll(int signal);

  TempDir folder_;
  std::string port_;
  std::optional<Process> process_;
  int databases_ = 0;
};

}  // namespace linserve::harness
