#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <utility>

#include "server/api/tls_files.h"

namespace linserve::server {

// The TLS settings for new connections, which follow the files. Safe to share between threads.
class TlsContext {
 public:
  explicit TlsContext(TlsFiles files) : files_(std::move(files)) {}

  // Reads the files again if that was last tried over a second ago. While they do not load, the
  // last good settings stay. Null if there never were any.
  std::shared_ptr<SSL_CTX> Current();

 private:
  const TlsFiles files_;
  std::mutex mutex_;
  std::shared_ptr<SSL_CTX> context_;
  std::chrono::steady_clock::time_point next_load_;
};

}  // namespace linserve::server
