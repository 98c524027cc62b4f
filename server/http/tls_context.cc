#include "server/http/tls_context.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace linserve::server {
namespace {

constexpr std::chrono::seconds kTlsReloadInterval(1);

std::shared_ptr<SSL_CTX> LoadTlsContext(const TlsFiles& files) {
  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) return nullptr;
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
  // A resumed session would skip the check of the caller's certificate.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  bool loaded = SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) == 1 &&
                SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                SSL_CTX_check_private_key(context) == 1;
  if (!files.client_ca.empty()) {
    loaded = loaded && SSL_CTX_load_verify_file(context, files.client_ca.c_str()) == 1;
    // A caller without a certificate gets through the handshake, but only to the health routes.
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  }
  ERR_clear_error();
  return loaded ? owner : nullptr;
}

}  // namespace

std::shared_ptr<SSL_CTX> TlsContext::Current() {
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= next_load_) {
    next_load_ = now + kTlsReloadInterval;
    if (auto loaded = LoadTlsContext(files_)) context_ = std::move(loaded);
  }
  return context_;
}

}  // namespace linserve::server
