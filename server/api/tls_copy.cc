#include "server/api/tls_copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

std::string ContentOf(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

// A descriptor, or -1.
int MemoryFile(const std::string& content) {
  const int file = memfd_create("linserve-tls", MFD_CLOEXEC);
  if (file < 0 || write(file, content.data(), content.size()) == std::ssize(content)) return file;
  close(file);
  return -1;
}

TlsFiles PathsOf(int identity, int authorities, bool mutual) {
  const auto path = [](int file) { return fmt::format("/proc/self/fd/{}", file); };
  return {path(identity), path(identity), mutual ? path(authorities) : ""};
}

// Puts `fresh` behind the number of `kept`, in one step.
void Adopt(int fresh, int& kept) {
  kept = kept < 0 ? fcntl(fresh, F_DUPFD_CLOEXEC, 0) : dup3(fresh, kept, O_CLOEXEC);
}

}  // namespace

TlsCopy::TlsCopy(TlsFiles source) : source_(std::move(source)) {}

TlsCopy::~TlsCopy() {
  if (identity_ >= 0) close(identity_);
  if (authorities_ >= 0) close(authorities_);
}

absl::Status TlsCopy::Refresh() {
  if (!source_.enabled()) return source_.Check();
  const std::string identity_text = ContentOf(source_.certificate) + '\n' + ContentOf(source_.key);
  const std::string authorities_text = ContentOf(source_.client_ca);
  std::string digest = Sha256::Of(identity_text) + Sha256::Of(authorities_text);
  if (digest == taken_) return absl::OkStatus();
  // This names the file at fault. The copy is checked too, since the files may be changing.
  RETURN_IF_ERROR(source_.Check());
  const int identity = MemoryFile(identity_text);
  const int authorities = MemoryFile(authorities_text);
  const absl::Cleanup close_both = [&] {
    close(identity);
    close(authorities);
  };
  if (!PathsOf(identity, authorities, !source_.client_ca.empty()).Check().ok()) {
    return absl::UnavailableError("the TLS files changed while they were read, or /proc is absent");
  }
  Adopt(identity, identity_);
  Adopt(authorities, authorities_);
  taken_ = std::move(digest);
  return absl::OkStatus();
}

TlsFiles TlsCopy::files() const {
  if (!source_.enabled()) return {};
  return PathsOf(identity_, authorities_, !source_.client_ca.empty());
}

}  // namespace linserve::server
