#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/base/fault.h"

namespace linserve::files {

// Ends the work on a file or a flag. The remedies of its faults name fields of the API, which each
// client words as its own flags or options.
class Failure : public std::runtime_error {
 public:
  explicit Failure(std::vector<Fault> all)
      : std::runtime_error(std::string(StatusOf(all).message())), faults(std::move(all)) {}
  explicit Failure(std::string message) : Failure({Fault{.cause = std::move(message)}}) {}

  std::vector<Fault> faults;
};

// A file is past a stated limit.
class LimitFailure : public Failure {
 public:
  using Failure::Failure;
};

[[noreturn]] inline void Fail(Fault fault) { throw Failure(std::vector{std::move(fault)}); }

template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fmt::format(format, std::forward<Args>(args)...));
}

// A fault or a warning about some cells or lines of a file.
template <typename... Args>
Fault Flaw(fmt::format_string<Args...> format, Args&&... args) {
  return Refusal(FaultReason::kBadCell, format, std::forward<Args>(args)...);
}

// The path of a field of the API's FileOptions, for a remedy.
inline std::string FileOption(const std::string& name) { return "file.options." + name; }

}  // namespace linserve::files
