#include "server/http/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "server/api/methods.h"

namespace linserve::server {
namespace {

constexpr std::chrono::milliseconds kPauseWithoutDescriptors(10);

void SetOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

// A listening socket, or -1 with errno set. Accepted sockets inherit its options.
int OpenListeningSocket(const addrinfo& address) {
  const int made = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (made < 0) return -1;
  SetOption(made, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.ai_family == AF_INET6) SetOption(made, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  SetOption(made, IPPROTO_TCP, TCP_NODELAY, 1);
  // Probes find callers that vanished without closing their connection.
  SetOption(made, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(made, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  SetOption(made, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  SetOption(made, IPPROTO_TCP, TCP_KEEPCNT, 4);
  if (bind(made, address.ai_addr, address.ai_addrlen) == 0 && listen(made, SOMAXCONN) == 0) {
    return made;
  }
  const int error = errno;
  close(made);
  errno = error;
  return -1;
}

in_port_t& PortOf(sockaddr* address) {
  if (address->sa_family == AF_INET6) return reinterpret_cast<sockaddr_in6*>(address)->sin6_port;
  return reinterpret_cast<sockaddr_in*>(address)->sin_port;
}

// As gRPC spells it.
std::string PeerName(sockaddr* address, socklen_t length) {
  char host[NI_MAXHOST] = "";
  getnameinfo(address, length, host, sizeof(host), nullptr, 0, NI_NUMERICHOST);
  const int port = ntohs(PortOf(address));
  if (address->sa_family == AF_INET6) return fmt::format("ipv6:[{}]:{}", host, port);
  return fmt::format("ipv4:{}:{}", host, port);
}

template <typename List>
auto PlaceOf(List& list, const Connection& connection) {
  return std::ranges::find_if(list, [&](const auto& one) { return one.get() == &connection; });
}

}  // namespace

Listener::Listener(size_t most_calls, size_t spare, Serve serve)
    : most_calls_(most_calls),
      most_connections_(most_calls + spare),
      serve_(std::move(serve)),
      threads_(most_connections_) {}

Listener::~Listener() {
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  if (acceptor_.joinable()) acceptor_.join();
  for (const int socket : sockets_) close(socket);
  const std::lock_guard lock(mutex_);
  for (const auto& connection : waiting_) connection->Interrupt();
  for (const auto& connection : calling_) connection->Interrupt();
}

absl::StatusOr<int> Listener::Listen(const ListenAddress& address) {
  const auto refuse = [&](const char* cause) {
    return InvalidArgument("cannot listen on {}: {}; give another --http-listen",
                           address.WithPort(address.port), cause);
  };
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), "0", &hints, &found)) {
    return refuse(gai_strerror(error));
  }
  const absl::Cleanup free_found = [&] { freeaddrinfo(found); };
  in_port_t port = htons(address.port);
  int error = 0;
  for (addrinfo* one = found; one != nullptr; one = one->ai_next) {
    PortOf(one->ai_addr) = port;
    const int socket = OpenListeningSocket(*one);
    if (socket < 0) {
      error = errno;
      continue;
    }
    sockets_.push_back(socket);
    getsockname(socket, one->ai_addr, &one->ai_addrlen);
    port = PortOf(one->ai_addr);
  }
  if (sockets_.empty()) return refuse(std::strerror(error));
  acceptor_ = std::thread([this] { AcceptAll(); });
  return int{ntohs(port)};
}

void Listener::AcceptAll() {
  std::vector<pollfd> entries;
  entries.reserve(sockets_.size());
  for (const int socket : sockets_) entries.push_back({socket, POLLIN});
  while (true) {
    if (poll(entries.data(), entries.size(), -1) < 0) continue;
    for (const pollfd& entry : entries) {
      if ((entry.revents & POLLHUP) != 0) return;
      if ((entry.revents & POLLIN) != 0) Accept(entry.fd);
    }
  }
}

void Listener::Accept(int socket) {
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  const int accepted = accept4(socket, peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0) {
    if (errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS) return;
    std::unique_lock lock(mutex_);
    EvictOldest();
    lock.unlock();
    std::this_thread::sleep_for(kPauseWithoutDescriptors);
    return;
  }
  // A failure here or in the connection's thread costs only that connection.
  Guarded([&] {
    const auto connection = std::make_shared<Connection>(accepted, PeerName(peer, length));
    const std::lock_guard lock(mutex_);
    if (waiting_.size() + calling_.size() >= most_connections_) EvictOldest();
    Connections place = {connection};
    threads_.Run([this, connection] {
      Guarded([&] {
        serve_(*connection);
        return absl::OkStatus();
      }).IgnoreError();
      Forget(*connection);
    });
    waiting_.splice(waiting_.end(), place);
    return absl::OkStatus();
  }).IgnoreError();
}

void Listener::EvictOldest() {
  if (waiting_.empty()) return;
  waiting_.front()->Interrupt();
  waiting_.pop_front();
}

void Listener::Forget(const Connection& connection) {
  EndCall(connection);
  const std::lock_guard lock(mutex_);
  if (const auto place = PlaceOf(waiting_, connection); place != waiting_.end()) {
    waiting_.erase(place);
  }
}

bool Listener::BeginCall(const Connection& connection) {
  const std::lock_guard lock(mutex_);
  const auto place = PlaceOf(waiting_, connection);
  if (place == waiting_.end() || calling_.size() >= most_calls_) return false;
  calling_.splice(calling_.end(), waiting_, place);
  return true;
}

void Listener::EndCall(const Connection& connection) {
  const std::lock_guard lock(mutex_);
  const auto place = PlaceOf(calling_, connection);
  if (place == calling_.end()) return;
  waiting_.splice(waiting_.end(), calling_, place);
  call_ended_.notify_all();
}

void Listener::AwaitNoCalls(Deadline deadline) {
  std::unique_lock lock(mutex_);
  call_ended_.wait_until(lock, deadline, [this] { return calling_.empty(); });
}

}  // namespace linserve::server
