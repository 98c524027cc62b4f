#include "server/main/credentials.h"

#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#include "server/codec/sha256.h"
#include "server/log/log.h"

namespace linserve::server {

absl::Status Credentials::Load() {
  RETURN_IF_ERROR(tls_.Refresh());
  return LoadTokens();
}

void Credentials::Refresh() {
  const absl::Status tls = tls_.Refresh();
  if (std::exchange(tls_good_, tls.ok()) && !tls.ok()) {
    Log(LogLevel::kError, "the old certificate stays", {{"error", std::string(tls.message())}});
  }
  // A file that is being written may hold only some of its tokens, so it must first come to rest.
  const std::string before = std::exchange(tokens_seen_, TokensDigest());
  if (tokens_seen_ == before && tokens_seen_ != tokens_read_) ReloadTokens();
}

void Credentials::ReloadTokens() {
  const absl::Status status = LoadTokens();
  if (status.ok()) return;
  Log(LogLevel::kError, "the old tokens stay", {{"error", std::string(status.message())}});
}

absl::Status Credentials::LoadTokens() {
  if (path_.empty()) return absl::OkStatus();
  tokens_read_ = TokensDigest();
  ASSIGN_OR_RETURN(const size_t count, tokens_.Load(path_));
  Log(LogLevel::kInfo, "tokens loaded", {{"count", static_cast<int64_t>(count)}});
  return absl::OkStatus();
}

// Empty for a pipe, which can be read only once.
std::string Credentials::TokensDigest() const {
  if (std::error_code absent; !std::filesystem::is_regular_file(path_, absent)) return "";
  std::ostringstream content;
  content << std::ifstream(path_).rdbuf();
  return Sha256::Of(content.str());
}

}  // namespace linserve::server
