#include "server/net/acceptor.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <string_view>
#include <utility>

#include <absl/cleanup/cleanup.h>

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
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  if (std::string_view(host).starts_with(kMappedIpv4)) {
    return fmt::format("ipv4:{}:{}", host + kMappedIpv4.size(), port);
  }
  if (address->sa_family == AF_INET6) return fmt::format("ipv6:[{}]:{}", host, port);
  return fmt::format("ipv4:{}:{}", host, port);
}

// The kernel gives out the lowest free number, so all below a new descriptor are in use.
bool Leaves(int descriptor, int left) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return descriptor >= 0 && static_cast<rlim_t>(descriptor) + left < limit.rlim_cur;
}

}  // namespace

bool HasDescriptors(int left) {
  const int probe = eventfd(0, EFD_CLOEXEC);
  if (probe >= 0) close(probe);
  return Leaves(probe, left);
}

absl::StatusOr<std::unique_ptr<Acceptor>> Acceptor::Start(Options options) {
  std::unique_ptr<Acceptor> acceptor(new Acceptor(std::move(options)));
  RETURN_IF_ERROR(acceptor->Listen());
  return acceptor;
}

Acceptor::Acceptor(Options options) : options_(std::move(options)), port_(options_.address.port) {}

Acceptor::~Acceptor() {
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
  for (const int socket : sockets_) close(socket);
}

absl::Status Acceptor::Listen() {
  const std::string& host = options_.address.host;
  // As in gRPC, either wildcard means every address of both kinds that the machine has.
  const bool wildcard = host == "0.0.0.0" || host == "::";
  int error = ListenOn(wildcard ? "::" : host.c_str());
  if (wildcard && sockets_.empty() && error != EADDRINUSE) error = ListenOn("0.0.0.0");
  if (sockets_.empty()) {
    return absl::UnavailableError(fmt::format(
        "cannot listen on {}: {}", options_.address.WithPort(port_), std::strerror(error)));
  }
  thread_ = std::thread([this] { AcceptAll(); });
  return absl::OkStatus();
}

// Returns the errno of the last address that failed.
int Acceptor::ListenOn(const char* host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host, "0", &hints, &found) != 0) return EADDRNOTAVAIL;
  const absl::Cleanup free_found = [&] { freeaddrinfo(found); };
  int error = 0;
  for (addrinfo* one = found; one != nullptr; one = one->ai_next) {
    PortOf(one->ai_addr) = htons(port_);
    const int socket = OpenListeningSocket(*one);
    if (socket < 0) {
      error = errno;
      continue;
    }
    sockets_.push_back(socket);
    getsockname(socket, one->ai_addr, &one->ai_addrlen);
    port_ = ntohs(PortOf(one->ai_addr));
  }
  return error;
}

void Acceptor::AcceptAll() {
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

void Acceptor::Accept(int listener) {
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  const int socket = accept4(listener, peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket < 0) {
    if (errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS) return;
    options_.turned_away();
    std::this_thread::sleep_for(kPauseWithoutDescriptors);
  } else if (Leaves(socket, options_.descriptors_left)) {
    options_.take({listener, socket, PeerName(peer, length)});
  } else {
    close(socket);
    options_.turned_away();
  }
}

}  // namespace linserve::server
