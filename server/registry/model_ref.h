#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace linserve::server {

inline constexpr std::string_view kDefaultAlias = "default";

// NAME, NAME@3, NAME@3:DIGEST or NAME@alias.
struct ModelRef {
  static absl::StatusOr<ModelRef> Parse(std::string_view text);

  std::string name;
  int64_t version = 0;  // 0 where an alias says which
  std::string alias;    // `default` for a bare name, and empty beside a version
  std::string digest;   // that the version must have, or empty
};

absl::Status CheckModelName(std::string_view name);
absl::Status NoSuchModel(std::string_view name);
absl::Status CheckAlias(std::string_view alias);

}  // namespace linserve::server
