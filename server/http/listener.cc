#include "server/http/listener.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "server/api/methods.h"

namespace linserve::server {
namespace {

// A connection keeps its place for this long without a call, since it may be about to make one.
constexpr std::chrono::seconds kLeastStay(1);

template <typename List>
auto PlaceOf(List& list, const Connection& connection) {
  return std::ranges::find_if(list,
                              [&](const auto& one) { return one.connection.get() == &connection; });
}

}  // namespace

Listener::Listener(size_t most_calls, size_t spare, std::atomic<uint64_t>& dropped, Serve serve)
    : most_calls_(most_calls),
      most_connections_(most_calls + spare),
      dropped_(dropped),
      serve_(std::move(serve)),
      threads_(most_connections_) {}

Listener::~Listener() {
  acceptor_.reset();
  const std::lock_guard lock(mutex_);
  for (const Place& place : waiting_) place.connection->Interrupt();
  for (const Place& place : calling_) place.connection->Interrupt();
}

absl::StatusOr<int> Listener::Listen(const ListenAddress& address) {
  const auto turned_away = [this] {
    ++dropped_;
    const std::lock_guard lock(mutex_);
    EvictOldest();
  };
  ASSIGN_OR_RETURN(acceptor_, Acceptor::Start({.address = address,
                                               .descriptors_left = kDescriptorsLeftByHttp,
                                               .take = std::bind_front(&Listener::Take, this),
                                               .turned_away = turned_away}));
  return acceptor_->port();
}

void Listener::Take(const Acceptor::Accepted& accepted) {
  // A failure here or in the connection's thread costs only that connection.
  Guarded([&] {
    const auto connection = std::make_shared<Connection>(accepted.socket, accepted.peer);
    std::unique_lock lock(mutex_);
    // Meanwhile, later connections wait in the kernel's backlog.
    while (waiting_.size() + calling_.size() >= most_connections_) {
      const Deadline due = waiting_.front().since + kLeastStay;
      if (std::chrono::steady_clock::now() >= due) {
        EvictOldest();
      } else {
        changed_.wait_until(lock, due);
      }
    }
    Connections place = {{connection, std::chrono::steady_clock::now()}};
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
  waiting_.front().connection->Interrupt();
  waiting_.pop_front();
  ++dropped_;
}

void Listener::Forget(const Connection& connection) {
  EndCall(connection);
  const std::lock_guard lock(mutex_);
  if (const auto place = PlaceOf(waiting_, connection); place != waiting_.end()) {
    waiting_.erase(place);
    changed_.notify_all();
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
  place->since = std::chrono::steady_clock::now();
  waiting_.splice(waiting_.end(), calling_, place);
  changed_.notify_all();
}

void Listener::AwaitNoCalls(Deadline deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [this] { return calling_.empty(); });
}

}  // namespace linserve::server
