#pragma once

#include <cstddef>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "server/api/methods.h"

namespace linserve::server {

// The bearer tokens that callers may present. Only their digests are kept, and no message holds any
// part of one. Safe to share between threads.
class Tokens {
 public:
  // Replaces the tokens with those of a file of "ROLE TOKEN" lines, and returns their number. After
  // an error the old ones stay. It is an error to replace them with none.
  absl::StatusOr<size_t> Load(const std::string& path);

  // The role of an Authorization header. It is kUnauthenticated without a known token, and
  // kPermissionDenied if its role is too low for the method.
  absl::StatusOr<Role> Authorize(std::string_view header, const Method& method) const;

 private:
  struct Grant {
    std::string digest;
    Role role;
  };

  static absl::StatusOr<Grant> ParseGrant(const std::vector<std::string>& words);
  std::optional<Role> RoleOf(std::string_view token) const;

  mutable std::shared_mutex mutex_;
  std::vector<Grant> grants_;
};

// The first token of the role admin in such a file.
absl::StatusOr<std::string> ReadAdminToken(const std::string& path);

}  // namespace linserve::server
