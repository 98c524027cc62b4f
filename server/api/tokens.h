#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/status.h"
#include "server/api/caller.h"

namespace linserve::server {

// The bearer tokens that callers may present. Only their digests are kept, and no message holds any
// part of one. Safe to share between threads.
class Tokens {
 public:
  using UsageByName = std::map<std::string, std::shared_ptr<Usage>>;

  // Replaces the tokens with those of a file of "ROLE TOKEN [name=WHO] [models=PATTERN,...]" lines,
  // and returns their number. After an error the old ones stay. It is an error to replace them with
  // none.
  absl::StatusOr<size_t> Load(const std::string& path);

  // The holder of the token in an Authorization header, or kUnauthenticated.
  absl::StatusOr<std::shared_ptr<const Caller>> Identify(std::string_view header) const;
  // Of every name since the server started.
  UsageByName usage() const;

 private:
  mutable std::shared_mutex mutex_;
  // By the token's digest. The time of a search tells only of digests, which give no token.
  std::unordered_map<std::string, std::shared_ptr<const Caller>> callers_;
  UsageByName usage_;
};

std::string_view RoleName(Role role);

// The first token of the role admin in such a file.
absl::StatusOr<std::string> ReadAdminToken(const std::string& path);

}  // namespace linserve::server
