#include "server/registry/model_ref.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>

namespace linserve::server {
namespace {

constexpr size_t kLongestName = 128;

bool IsName(std::string_view text) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  return !text.empty() && text.size() <= kLongestName && absl::ascii_isalnum(text[0]) &&
         std::ranges::all_of(text, allowed);
}

}  // namespace

absl::Status CheckModelName(std::string_view name) {
  if (IsName(name)) return absl::OkStatus();
  return InvalidArgument(
      "'{}' is not a model name: use 1 to {} letters, digits, '.', '_' and '-', starting with a "
      "letter or digit",
      name, kLongestName);
}

absl::Status NoSuchModel(std::string_view name) {
  return absl::NotFoundError(fmt::format("there is no model '{}'", name));
}

absl::Status CheckAlias(std::string_view alias) {
  if (IsName(alias) && absl::ascii_isalpha(alias[0])) return absl::OkStatus();
  return InvalidArgument(
      "'{}' is not an alias: use 1 to {} letters, digits, '.', '_' and '-', starting with a "
      "letter",
      alias, kLongestName);
}

absl::StatusOr<ModelRef> ModelRef::Parse(std::string_view text) {
  const size_t at = text.find('@');
  ModelRef ref{std::string(text.substr(0, at))};
  RETURN_IF_ERROR(CheckModelName(ref.name));
  const std::string_view which = at == std::string_view::npos ? kDefaultAlias : text.substr(at + 1);
  if (which.empty() || !absl::ascii_isdigit(which[0])) {
    RETURN_IF_ERROR(CheckAlias(which));
    ref.alias = which;
    return ref;
  }
  const size_t colon = std::min(which.find(':'), which.size());
  if (colon < which.size()) ref.digest = which.substr(colon + 1);
  const char* const end = which.data() + colon;
  if (std::from_chars(which.data(), end, ref.version).ptr != end || ref.version == 0) {
    return InvalidArgument("'{}' is not a version: versions are whole numbers from 1", which);
  }
  return ref;
}

}  // namespace linserve::server
