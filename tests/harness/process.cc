#include "tests/harness/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

namespace linserve::harness {
namespace {

int Checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> Environment(const std::map<std::string, std::string>& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!name.starts_with("LINSERVE_") && !additions.contains(name)) entries.emplace_back(text);
  }
  for (const auto& [name, value] : additions) entries.push_back((name + '=').append(value));
  return entries;
}

// Takes over the three descriptors, which become standard input, output and error.
pid_t Spawn(std::vector<std::string> command, std::vector<std::string> environment, int in, int out,
            int err) {
  const std::vector<char*> argv = Pointers(command);
  const std::vector<char*> envp = Pointers(environment);
  const pid_t pid = Checked(fork(), "fork");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    _exit(127);
  }
  for (const int descriptor : {in, out, err}) close(descriptor);
  return pid;
}

int OpenFile(const std::string& path) {
  return Checked(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), "open");
}

}  // namespace

Process::Process(std::vector<std::string> command, const RunOptions& options) {
  int ends[2];
  Checked(pipe2(ends, O_CLOEXEC), "pipe");
  feeder_ = Spawn({"cat"}, Environment({}), OpenFile(files_.Write("in", options.input)), ends[1],
                  OpenFile(files_.Path("feeder")));
  pid_ = Spawn(std::move(command), Environment(options.environment), ends[0],
               OpenFile(files_.Path("out")), OpenFile(files_.Path("err")));
}

Process::~Process() {
  Signal(SIGKILL);
  Reap(0);
  kill(feeder_, SIGKILL);
  waitpid(feeder_, nullptr, 0);
}

void Process::Reap(int flags) {
  int status = 0;
  if (exit_code_ || waitpid(pid_, &status, flags) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Process::Running() {
  Reap(WNOHANG);
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

RunResult Process::Wait() {
  Reap(0);
  return {exit_code_.value_or(-1), Out(), Err()};
}

std::string Process::Out() const { return ReadFile(files_.Path("out")); }

std::string Process::Err() const { return ReadFile(files_.Path("err")); }

RunResult RunProgram(std::vector<std::string> command, const RunOptions& options) {
  return Process(std::move(command), options).Wait();
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace linserve::harness
