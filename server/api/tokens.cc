#include "server/api/tokens.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "server/codec/sha256.h"
#include "server/registry/model_ref.h"

namespace linserve::server {
namespace {

constexpr std::array<std::string_view, 5> kRoleNames = {"score", "predict", "monitor", "train",
                                                        "admin"};
constexpr size_t kShortestToken = 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The words of a line, up to one that begins a comment.
std::vector<std::string> WordsOf(std::string line) {
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  std::vector<std::string> words =
      absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
  const auto comment = [](const std::string& word) { return word.starts_with('#'); };
  words.erase(std::ranges::find_if(words, comment), words.end());
  return words;
}

absl::Status CheckToken(std::string_view token) {
  if (token.size() < kShortestToken || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return InvalidArgument("a token needs {} or more ASCII characters; try `openssl rand -hex 32`",
                           kShortestToken);
  }
  // A field that has lost the space before it must not leave a token without a scope. Base 64 has
  // the sign = only at its end.
  const std::string_view unpadded = token.substr(0, token.find_last_not_of('=') + 1);
  if (unpadded.find("models=") == token.npos && unpadded.find("name=") == token.npos) {
    return absl::OkStatus();
  }
  return InvalidArgument("the token must come before name= and models=, with a space between");
}

absl::Status CheckName(std::string_view name, std::string_view token) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-' || c == '@';
  };
  if (name.empty() || name.size() > 128 || !std::ranges::all_of(name, allowed)) {
    return InvalidArgument("name= takes 1 to 128 letters, digits, '.', '_', '-' and '@'");
  }
  if (name.find(token) == name.npos) return absl::OkStatus();
  return InvalidArgument("name= is shown to others, so it must not hold the token");
}

absl::StatusOr<std::vector<std::string>> ParseScope(const std::string& list) {
  std::vector<std::string> patterns = absl::StrSplit(list, ',');
  for (const std::string& pattern : patterns) {
    const std::string start = pattern.substr(0, pattern.size() - pattern.ends_with('*'));
    if (pattern == "*" || CheckModelName(start).ok()) continue;
    return InvalidArgument(
        "models= takes models' names, with commas and no spaces between, and each may end in *");
  }
  return patterns;
}

absl::StatusOr<Caller> ParseCaller(const std::vector<std::string>& words) {
  const auto* role = std::ranges::find(kRoleNames, words[0]);
  if (words.size() < 2 || role == kRoleNames.end()) {
    return InvalidArgument("expected score, predict, monitor, train or admin, and then a token");
  }
  RETURN_IF_ERROR(CheckToken(words[1]));
  Caller caller{.role = static_cast<Role>(role - kRoleNames.begin())};
  for (const std::string& field : std::span(words).subspan(2)) {
    const std::string value = field.substr(field.find('=') + 1);
    if (field.starts_with("name=") && caller.name.empty()) {
      RETURN_IF_ERROR(CheckName(value, words[1]));
      caller.name = value;
    } else if (field.starts_with("models=") && caller.scope.empty()) {
      ASSIGN_OR_RETURN(caller.scope, ParseScope(value));
    } else {
      return InvalidArgument(
          "only name=WHO and models=PATTERN,... may follow the token, once each");
    }
  }
  if (caller.name.empty()) caller.name = fmt::format("({})", *role);
  if (caller.scope.empty()) caller.scope = {"*"};
  return caller;
}

}  // namespace

std::string_view RoleName(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

absl::StatusOr<size_t> Tokens::Load(const std::string& path) {
  std::ifstream file(path);
  decltype(callers_) callers;
  UsageByName names = usage();
  size_t number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    const std::vector<std::string> words = WordsOf(std::move(line));
    if (words.empty()) continue;
    absl::StatusOr<Caller> caller = ParseCaller(words);
    if (caller.ok() && callers.contains(Sha256::Of(words[1]))) {
      caller = InvalidArgument("an earlier line has the same token");
    }
    if (!caller.ok()) {
      return InvalidArgument("{}, line {}: {}", path, number,
                             std::string(caller.status().message()));
    }
    caller->usage = names.emplace(caller->name, caller->usage).first->second;
    callers[Sha256::Of(words[1])] = std::make_shared<const Caller>(*std::move(caller));
  }
  if (!file.eof())
    return InvalidArgument("cannot read the --tokens file: {}", std::strerror(errno));
  const std::unique_lock lock(mutex_);
  if (callers.empty() && !callers_.empty()) return InvalidArgument("{} holds no token", path);
  callers_ = std::move(callers);
  usage_ = std::move(names);
  return callers_.size();
}

absl::StatusOr<std::shared_ptr<const Caller>> Tokens::Identify(std::string_view header) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({header.data(), header.size()}, kScheme.data())) {
    return absl::UnauthenticatedError(
        "this server needs a token, in the header 'authorization: Bearer TOKEN'");
  }
  const std::string digest = Sha256::Of(header.substr(kScheme.size()));
  const std::shared_lock lock(mutex_);
  if (const auto found = callers_.find(digest); found != callers_.end()) return found->second;
  return absl::UnauthenticatedError("this server does not know the token");
}

Tokens::UsageByName Tokens::usage() const {
  const std::shared_lock lock(mutex_);
  return usage_;
}

absl::StatusOr<std::string> ReadAdminToken(const std::string& path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = WordsOf(std::move(line));
    if (words.size() >= 2 && words[0] == RoleName(Role::kAdmin)) return words[1];
  }
  return InvalidArgument("{} cannot be read, or has no token of the role admin", path);
}

}  // namespace linserve::server
