#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

namespace linserve {

// An error in the user's input. The message names the cause and, where it can, the cure.
template <typename... Args>
absl::Status InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

// Input past a limit. The message names the limit.
template <typename... Args>
absl::Status ResourceExhausted(fmt::format_string<Args...> format, Args&&... args) {
  return absl::ResourceExhaustedError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace linserve

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status status_to_return = (expression); !status_to_return.ok()) \
      return status_to_return;                                                \
  } while (false)

#define LINSERVE_JOIN_TOKENS(a, b) a##b
#define LINSERVE_JOIN(a, b) LINSERVE_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define LINSERVE_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression) \
  LINSERVE_ASSIGN_OR_RETURN(LINSERVE_JOIN(result_at_line_, __LINE__), target, expression)
