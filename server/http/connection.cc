#include "server/http/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace linserve::server {
namespace {

constexpr size_t kReceiveBytes = size_t{16} << 10;  // a TLS record
constexpr size_t kSendBytes = size_t{1} << 20;

}  // namespace

Connection::~Connection() {
  SSL_free(tls_);
  close(socket_);
}

bool Connection::AwaitRetry(int result, short events, Deadline deadline) const {
  if (tls_ != nullptr) {
    const int error = SSL_get_error(tls_, result);
    ERR_clear_error();
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return false;
    events = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
  } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
    return false;
  }
  using std::chrono::milliseconds;
  const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  if (left <= milliseconds(0)) return false;
  pollfd entry{socket_, events};
  poll(&entry, 1, static_cast<int>(std::min<milliseconds>(left, std::chrono::hours(1)).count()));
  return true;
}

bool Connection::StartTls(SSL_CTX* context, Deadline deadline) {
  ERR_clear_error();
  tls_ = SSL_new(context);
  if (tls_ == nullptr || SSL_set_fd(tls_, socket_) != 1) return false;
  while (true) {
    const int result = SSL_accept(tls_);
    if (result == 1) return true;
    if (!AwaitRetry(result, POLLIN, deadline)) return false;
  }
}

bool Connection::certified() const {
  return tls_ != nullptr && SSL_get0_peer_certificate(tls_) != nullptr &&
         SSL_get_verify_result(tls_) == X509_V_OK;
}

bool Connection::Receive(Deadline deadline) {
  received_.erase(0, std::exchange(consumed_, 0));
  std::array<char, kReceiveBytes> bytes;
  while (true) {
    const int result = tls_ != nullptr ? SSL_read(tls_, bytes.data(), bytes.size())
                                       : recv(socket_, bytes.data(), bytes.size(), 0);
    if (result > 0) {
      received_.append(bytes.data(), result);
      return true;
    }
    if (!AwaitRetry(result, POLLIN, deadline)) return false;
  }
}

bool Connection::Send(std::string_view bytes, std::chrono::seconds patience) {
  for (Deadline deadline = After(patience); !bytes.empty();) {
    const int size = static_cast<int>(std::min(bytes.size(), kSendBytes));
    const int result = tls_ != nullptr ? SSL_write(tls_, bytes.data(), size)
                                       : send(socket_, bytes.data(), size, MSG_NOSIGNAL);
    if (result > 0) {
      bytes.remove_prefix(result);
      deadline = After(patience);
    } else if (!AwaitRetry(result, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

void Connection::Linger(Deadline deadline) {
  if (tls_ != nullptr) SSL_shutdown(tls_);
  SSL_free(std::exchange(tls_, nullptr));
  shutdown(socket_, SHUT_WR);
  while (std::chrono::steady_clock::now() < deadline && Receive(deadline)) {
    Consume(received().size());
  }
}

bool Connection::PeerHasGone() const {
  pollfd entry{socket_, POLLRDHUP};
  return poll(&entry, 1, 0) > 0;
}

void Connection::Interrupt() const { shutdown(socket_, SHUT_RDWR); }

}  // namespace linserve::server
