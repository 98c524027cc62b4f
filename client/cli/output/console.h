#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace linserve::cli {

// Standard output. Both fail where it cannot be written, as on a full disk.
void Print(std::string_view text);
void FlushOutput();
bool OutputIsTerminal();

// A figure for standard output: six digits on a terminal, else the shortest that read back exactly.
std::string Figure(double value);

// Standard error. Control characters in the message are spelled out. Any thread may call these.
void Note(std::string_view message);
void Warn(std::string_view message);
void ReportError(std::string_view message);

// A progress bar on standard error, if that is a terminal. It is erased with this object.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Without a fraction, only the label and the detail are shown.
  void Show(std::string_view label, std::optional<double> fraction, std::string_view detail = "");
};

}  // namespace linserve::cli
