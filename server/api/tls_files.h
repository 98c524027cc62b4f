#pragma once

#include <string>

#include "core/base/status.h"

namespace linserve::server {

// The paths of the PEM files that every listener serves TLS with. All are empty without TLS.
struct TlsFiles {
  std::string certificate;  // the server's, and then any intermediates
  std::string key;
  std::string client_ca;  // if set, each caller needs a certificate that one of these signed

  bool enabled() const { return !certificate.empty(); }
  // Checks that the flags go together, that the files load, and that the key is the certificate's.
  absl::Status Check() const;
};

}  // namespace linserve::server
