#pragma once

#include <openssl/types.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace linserve::server {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline After(std::chrono::steady_clock::duration wait) {
  return std::chrono::steady_clock::now() + wait;
}

// An accepted TCP connection, perhaps under TLS. No call waits past its deadline. It is for one
// thread, except where noted.
class Connection {
 public:
  // Takes over a socket that does not block.
  Connection(int socket, std::string peer) : socket_(socket), peer_(std::move(peer)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const std::string& peer() const { return peer_; }

  bool StartTls(SSL_CTX* context, Deadline deadline);
  // Whether the peer showed a certificate that the context's authorities signed.
  bool certified() const;

  // What has arrived and not been consumed.
  std::string_view received() const { return std::string_view(received_).substr(consumed_); }
  void Consume(size_t bytes) { consumed_ += bytes; }
  // Waits for more. False at the end of the input, or after an error.
  bool Receive(Deadline deadline);
  // Fails if the peer takes nothing for `patience`.
  bool Send(std::string_view bytes, std::chrono::seconds patience);
  // Ends the output and drops input until the peer closes. Closing with unread input would reset
  // the connection, and the peer might lose the reply.
  void Linger(Deadline deadline);

  // Any thread may call these two.
  bool PeerHasGone() const;
  void Interrupt() const;

 private:
  // After a failed call that wanted `events`: waits until it is worth another try.
  bool AwaitRetry(int result, short events, Deadline deadline) const;

  const int socket_;
  const std::string peer_;
  SSL* tls_ = nullptr;
  std::string received_;
  size_t consumed_ = 0;
};

}  // namespace linserve::server
