#include "tests/harness/postgres.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace linserve::harness {
namespace {

std::string FreeLoopbackPort() {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  const bool bound = bind(descriptor, reinterpret_cast<sockaddr*>(&address), size) == 0 &&
                     getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0;
  close(descriptor);
  if (!bound) throw std::runtime_error("there is no free port");
  return std::to_string(ntohs(address.sin_port));
}

// PostgreSQL refuses to run as root. On SIGQUIT it takes its children with it.
std::vector<std::string> Unprivileged(std::vector<std::string> command) {
  command.insert(command.begin(), {"setpriv", "--pdeathsig=QUIT"});
  if (geteuid() == 0) {
    command.insert(command.begin() + 1, {"--reuid=65534", "--regid=65534", "--clear-groups"});
  }
  return command;
}

std::string OutputOf(const std::vector<std::string>& command, const std::string& input = "") {
  RunResult result = RunProgram(command, {input});
  if (result.exit_code == 0) return std::move(result.out);
  throw std::runtime_error(command[0] + " failed; is PostgreSQL installed? " + result.err);
}

}  // namespace

Postgres& Postgres::Shared() {
  static Postgres postgres;
  return postgres;
}

Postgres::Postgres() : port_(FreeLoopbackPort()) {
  const std::string password_file = folder_.Write("password", kPassword);
  if (geteuid() == 0) OutputOf({"chown", "--recursive", "65534:65534", folder_.path()});
  OutputOf(Unprivileged({Program("initdb"), "--pgdata", folder_.Path("data"), "--no-sync",
                         "--username=tester", "--auth=scram-sha-256", "--pwfile", password_file,
                         "--encoding=UTF8", "--locale=C"}));
  Start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): a database that cannot be ended should fail the run
Postgres::~Postgres() { Crash(); }

std::string Postgres::Program(const std::string& name) {
  // Debian keeps the server's programs off PATH.
  std::error_code absent;
  for (const auto& release : std::filesystem::directory_iterator("/usr/lib/postgresql", absent)) {
    if (FileExists(release.path() / "bin/initdb")) return release.path() / "bin" / name;
  }
  return name;
}

std::string Postgres::Url(const std::string& database) const {
  return std::string("postgresql://tester:") + kPassword + "@127.0.0.1:" + port_ + "/" + database;
}

std::string Postgres::Sql(const std::string& url, const std::string& statements) {
  return OutputOf({Program("psql"), "--no-psqlrc", "--quiet", "--tuples-only", "--no-align",
                   "--set=ON_ERROR_STOP=1", url},
                  statements);
}

std::string Postgres::NewDatabase() {
  Start();
  const std::string name = "test" + std::to_string(++databases_);
  Sql(Url("postgres"), "CREATE DATABASE " + name + " STRATEGY FILE_COPY");
  return Url(name);
}

void Postgres::Start() {
  if (process_) return Thaw();
  // The tests end processes and never the machine, so what was written needs no fsync.
  Process& process = process_.emplace(
      Unprivileged({Program("postgres"), "-D", folder_.Path("data"), "-h", "127.0.0.1", "-p", port_,
                    "--unix_socket_directories=", "--fsync=off", "--shared_buffers=16MB"}));
  const auto ready = [&] { return process.Err().find("ready to accept") != std::string::npos; };
  Eventually([&] { return ready() || !process.Running(); });
  if (!ready()) throw std::runtime_error("PostgreSQL did not start: " + process.Err());
}

void Postgres::Crash() {
  if (!process_) return;
  Process& process = *process_;
  Thaw();
  process.Signal(SIGQUIT);
  process.Wait();
  process_.reset();
}

void Postgres::Freeze() { SignalAll(SIGSTOP); }

void Postgres::Thaw() { SignalAll(SIGCONT); }

// Each child has a process group of its own, so they are found by their parent.
void Postgres::SignalAll(int signal) {
  if (!process_) return;
  const pid_t postmaster = process_->pid();
  process_->Signal(signal);
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream stat(entry.path() / "stat");
    pid_t pid = 0;
    pid_t parent = 0;
    std::string name;
    std::string state;
    if (stat >> pid >> name >> state >> parent && parent == postmaster) kill(pid, signal);
  }
}

}  // namespace linserve::harness
