#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace linserve::cli {

// Ends a command with a message for the user. Unwinding cancels any call under way, so a command
// that fails never completes its upload.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace linserve::cli
