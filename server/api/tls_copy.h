#pragma once

#include <string>

#include "core/base/status.h"
#include "server/api/tls_files.h"

namespace linserve::server {

// A copy in memory of the last TLS files that were good, under paths of its own. The listeners read
// only that, because gRPC aborts on an empty file and drops its certificate for half of one.
class TlsCopy {
 public:
  explicit TlsCopy(TlsFiles source);
  TlsCopy(const TlsCopy&) = delete;
  TlsCopy& operator=(const TlsCopy&) = delete;
  ~TlsCopy();

  // Takes the files if they have changed and are good. For one thread at a time.
  absl::Status Refresh();
  // The paths of the copy, after the first Refresh that succeeded. They never change.
  TlsFiles files() const;

 private:
  const TlsFiles source_;
  std::string taken_;  // a digest
  int identity_ = -1;  // the key and the chain in one file, so that they change together
  int authorities_ = -1;
};

}  // namespace linserve::server
