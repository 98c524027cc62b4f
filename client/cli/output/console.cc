#include "client/cli/output/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "files/text/failure.h"
#include "files/text/unicode.h"
#include "io/whole_file.h"

namespace linserve::cli {
namespace {

std::atomic<size_t> bar_width = 0;  // of the progress bar on the screen

// Writes over the progress bar. Spaces erase it on any terminal, with no escape sequence.
void WriteOverBar(std::string_view text, size_t new_bar_width) {
  const size_t old_width = bar_width.exchange(new_bar_width);
  const std::string erase = old_width == 0 ? "" : '\r' + std::string(old_width, ' ') + '\r';
  std::fputs((erase + std::string(text)).c_str(), stderr);
}

[[noreturn]] void FailToWrite() { Fail("cannot write the output: {}", std::strerror(errno)); }

}  // namespace

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) FailToWrite();
}

void FlushOutput() {
  if (std::fflush(stdout) != 0) FailToWrite();
}

void WriteFile(const std::string& path, std::string_view content) {
  try {
    io::WriteWholeFile(path, content);
  } catch (const std::system_error& error) {
    Fail("cannot write {}: {}", Quoted(path), error.code().message());
  }
}

bool OutputIsTerminal() {
  static const bool terminal = isatty(STDOUT_FILENO) != 0;
  return terminal;
}

size_t OutputWidth() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

std::string Figure(double value) {
  const bool long_whole_part = std::abs(value) >= 1e5 && std::abs(value) < 1e13;
  return long_whole_part ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
}

void Note(std::string_view message) {
  WriteOverBar(fmt::format("note: {}\n", Printable(message)), 0);
}

void Warn(std::string_view message) {
  WriteOverBar(fmt::format("warning: {}\n", Printable(message)), 0);
}

void ReportError(std::string_view message) {
  WriteOverBar(fmt::format("error: {}\n", Printable(message, "\n")), 0);
}

ProgressBar::~ProgressBar() { WriteOverBar("", 0); }

void ProgressBar::Show(std::string_view label, std::optional<double> fraction,
                       std::string_view detail) {
  if (isatty(STDERR_FILENO) == 0) return;
  std::string line = fmt::format("{:<11}", label);
  if (fraction) {
    constexpr size_t kCells = 30;
    const double share = *fraction > 0 ? std::min(*fraction, 1.0) : 0;
    const std::string filled(static_cast<size_t>(share * kCells), '#');
    line += fmt::format("[{:-<{}}] {:3.0f}%  ", filled, kCells, 100 * share);
  }
  line += detail;
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line.resize(std::min<size_t>(line.size(), size.ws_col - 1));
  }
  WriteOverBar(line, line.size());
}

}  // namespace linserve::cli
