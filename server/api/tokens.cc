#include "server/api/tokens.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <mutex>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <openssl/crypto.h>

#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

constexpr std::array<std::string_view, 4> kRoleNames = {"predict", "monitor", "train", "admin"};
constexpr size_t kShortestToken = 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string_view RoleName(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

// The words of a line, up to one that begins a comment.
std::vector<std::string> WordsOf(std::string line) {
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  std::vector<std::string> words =
      absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
  const auto comment = [](const std::string& word) { return word.starts_with('#'); };
  words.erase(std::ranges::find_if(words, comment), words.end());
  return words;
}

}  // namespace

absl::StatusOr<Tokens::Grant> Tokens::ParseGrant(const std::vector<std::string>& words) {
  const auto* role = std::ranges::find(kRoleNames, words[0]);
  if (words.size() != 2 || role == kRoleNames.end()) {
    return InvalidArgument("expected predict, monitor, train or admin, and then a token");
  }
  if (words[1].size() < kShortestToken || !std::ranges::all_of(words[1], absl::ascii_isgraph)) {
    return InvalidArgument("a token needs {} or more ASCII characters; try `openssl rand -hex 32`",
                           kShortestToken);
  }
  return Grant{Sha256::Of(words[1]), static_cast<Role>(role - kRoleNames.begin())};
}

absl::StatusOr<size_t> Tokens::Load(const std::string& path) {
  std::ifstream file(path);
  std::vector<Grant> grants;
  size_t number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    const std::vector<std::string> words = WordsOf(std::move(line));
    if (words.empty()) continue;
    absl::StatusOr<Grant> grant = ParseGrant(words);
    if (grant.ok() && std::ranges::count(grants, grant->digest, &Grant::digest) > 0) {
      grant = InvalidArgument("an earlier line has the same token");
    }
    if (!grant.ok()) {
      return InvalidArgument("{}, line {}: {}", path, number,
                             std::string(grant.status().message()));
    }
    grants.push_back(*std::move(grant));
  }
  if (!file.eof())
    return InvalidArgument("cannot read the --tokens file: {}", std::strerror(errno));
  const std::unique_lock lock(mutex_);
  if (grants.empty() && !grants_.empty()) return InvalidArgument("{} holds no token", path);
  grants_ = std::move(grants);
  return grants_.size();
}

std::optional<Role> Tokens::RoleOf(std::string_view token) const {
  // Digests have one length, and every one is compared in full, so the time tells nothing.
  const std::string digest = Sha256::Of(token);
  std::optional<Role> role;
  const std::shared_lock lock(mutex_);
  for (const Grant& grant : grants_) {
    if (CRYPTO_memcmp(grant.digest.data(), digest.data(), digest.size()) == 0) role = grant.role;
  }
  return role;
}

absl::StatusOr<Role> Tokens::Authorize(std::string_view header, const Method& method) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({header.data(), header.size()}, kScheme.data())) {
    return absl::UnauthenticatedError(
        "this server needs a token, in the header 'authorization: Bearer TOKEN'");
  }
  const std::optional<Role> role = RoleOf(header.substr(kScheme.size()));
  if (!role) return absl::UnauthenticatedError("this server does not know the token");
  if (*role >= method.role) return *role;
  return absl::PermissionDeniedError(fmt::format("{} needs the role {}, and the token has {}",
                                                 method.name, RoleName(method.role),
                                                 RoleName(*role)));
}

absl::StatusOr<std::string> ReadAdminToken(const std::string& path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = WordsOf(std::move(line));
    if (words.size() == 2 && words[0] == RoleName(Role::kAdmin)) return words[1];
  }
  return InvalidArgument("{} cannot be read, or has no token of the role admin", path);
}

}  // namespace linserve::server
