#include "server/api/tls_files.h"

#include <memory>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace linserve::server {

absl::Status TlsFiles::Check() const {
  if (certificate.empty() && key.empty() && client_ca.empty()) return absl::OkStatus();
  if (certificate.empty() || key.empty()) {
    return InvalidArgument("TLS needs both --tls-cert and --tls-key");
  }
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()),
                                                             SSL_CTX_free);
  // Otherwise OpenSSL asks the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto refuse = [](const char* flag, const std::string& path, const char* wanted) {
    ERR_clear_error();
    return InvalidArgument("{} {} cannot be read as {} in PEM form", flag, path, wanted);
  };
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate.c_str()) != 1) {
    return refuse("--tls-cert", certificate, "a certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return refuse("--tls-key", key, "the certificate's own key, unencrypted and");
  }
  if (!client_ca.empty() && SSL_CTX_load_verify_file(context.get(), client_ca.c_str()) != 1) {
    return refuse("--tls-client-ca", client_ca, "certificates");
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
