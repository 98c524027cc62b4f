#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "core/base/status.h"
#include "server/http/connection.h"
#include "server/net/acceptor.h"
#include "server/net/call_threads.h"
#include "server/net/listen_address.h"

namespace linserve::server {

// Accepts connections and gives each a thread. When it is full, a new connection takes the place of
// the one that has gone longest without a call, so connections that say nothing keep nobody out.
class Listener {
 public:
  using Serve = std::function<void(Connection&)>;

  // Beside `most_calls` connections with a call under way, there is always room for `spare` more.
  // `dropped` counts those that are closed to make room.
  Listener(size_t most_calls, size_t spare, std::atomic<uint64_t>& dropped, Serve serve);
  // Interrupts every connection and waits for its thread.
  ~Listener();

  // Returns the port that was taken.
  absl::StatusOr<int> Listen(const ListenAddress& address);

  // From here to EndCall the connection keeps its place. False if `most_calls` are under way.
  bool BeginCall(const Connection& connection);
  // Does nothing unless a call had begun.
  void EndCall(const Connection& connection);
  void AwaitNoCalls(Deadline deadline);

 private:
  struct Place {
    std::shared_ptr<Connection> connection;
    Deadline since;  // it came, or its last call ended
  };
  using Connections = std::list<Place>;

  void Take(const Acceptor::Accepted& accepted);
  void EvictOldest();
  void Forget(const Connection& connection);

  const size_t most_calls_;
  const size_t most_connections_;
  std::atomic<uint64_t>& dropped_;
  const Serve serve_;
  std::unique_ptr<Acceptor> acceptor_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Connections waiting_;  // the longest without a call first
  Connections calling_;
  CallThreads threads_;  // last, so that they end first
};

}  // namespace linserve::server
