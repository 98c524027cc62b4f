#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "client/cli/shared_names.h"

namespace linserve::cli {

// Standard output. Both fail where it cannot be written, as on a full disk.
void Print(std::string_view text);
void FlushOutput();

// Makes or replaces a file. After a failure, an earlier one is as it was.
void WriteFile(const std::string& path, std::string_view content);
bool OutputIsTerminal();
// The terminal's columns. A file or a pipe has no end of them.
size_t OutputWidth();

// A figure for people, in six digits. CSV and JSON are exact.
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
