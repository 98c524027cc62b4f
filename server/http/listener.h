#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/status.h"
#include "server/http/connection.h"
#include "server/rpc/call_threads.h"
#include "server/rpc/listen_address.h"

namespace linserve::server {

// Accepts connections and gives each a thread. When it is full, a new connection takes the place of
// the one that has gone longest without a call, so connections that say nothing keep nobody out.
class Listener {
 public:
  using Serve = std::function<void(Connection&)>;

  // Beside `most_calls` connections with a call under way, there is always room for `spare` more.
  Listener(size_t most_calls, size_t spare, Serve serve);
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
  using Connections = std::list<std::shared_ptr<Connection>>;

  void AcceptAll();
  void Accept(int socket);
  void EvictOldest();
  void Forget(const Connection& connection);

  const size_t most_calls_;
  const size_t most_connections_;
  const Serve serve_;
  std::vector<int> sockets_;
  std::thread acceptor_;

  std::mutex mutex_;
  std::condition_variable call_ended_;
  Connections waiting_;  // the longest without a call first
  Connections calling_;
  CallThreads threads_;  // last, so that they end first
};

}  // namespace linserve::server
