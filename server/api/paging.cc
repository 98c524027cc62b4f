#include "server/api/paging.h"

#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace linserve::server {
namespace {

absl::Status BadPageToken() {
  return InvalidArgument("page_token is not the next_page_token of an earlier page of this list");
}

}  // namespace

absl::StatusOr<PageToken> PageToken::Parse(const std::string& text) {
  PageToken token;
  if (text.empty()) return token;
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 2));
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[1], &token.version) ||
      !absl::SimpleAtoi(parts[2], &token.position) || token.version < 0 || token.position < 0) {
    return BadPageToken();
  }
  token.name = parts[0];
  return token;
}

absl::StatusOr<PageToken> PageToken::Parse(const std::string& text, const std::string& name) {
  ASSIGN_OR_RETURN(PageToken token, Parse(text));
  if (!text.empty() && token.name != name) return BadPageToken();
  return token;
}

std::string PageToken::ToString() const { return fmt::format("{}:{}:{}", name, version, position); }

}  // namespace linserve::server
