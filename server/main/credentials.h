#pragma once

#include <string>

#include "server/api/tls_copy.h"
#include "server/api/tokens.h"
#include "server/main/settings.h"

namespace linserve::server {

// The tokens and TLS files in force. A file that turns bad leaves the last good one in force, with
// an error in the log. For one thread at a time.
class Credentials {
 public:
  explicit Credentials(const Settings& settings) : path_(settings.tokens), tls_(settings.tls) {}

  absl::Status Load();
  // Takes what has changed. Call it about once a second.
  void Refresh();
  // Reads the tokens now, changed or not.
  void ReloadTokens();

  // Null without --tokens.
  const Tokens* tokens() const { return path_.empty() ? nullptr : &tokens_; }
  TlsFiles tls() const { return tls_.files(); }

 private:
  absl::Status LoadTokens();
  std::string TokensDigest() const;

  const std::string path_;
  Tokens tokens_;
  std::string tokens_read_;  // the file's digest when it was last loaded, or refused
  std::string tokens_seen_;  // and at the last Refresh
  TlsCopy tls_;
  bool tls_good_ = true;
};

}  // namespace linserve::server
