#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace linserve::server {

// Threads for calls that may wait, which gRPC's own must not. They start as they are needed, and
// end after a few idle seconds.
class CallThreads {
 public:
  explicit CallThreads(size_t most) : most_(most) {}
  // Finishes every task first.
  ~CallThreads();

  // The task waits its turn if all threads are busy. It must not throw. If this throws, for want of
  // a thread, the task will not run.
  void Run(std::function<void()> task);

 private:
  void Work(std::list<std::thread>::iterator self);

  const size_t most_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::list<std::thread> threads_;
  std::thread ended_;  // the last to end, which the next one joins
  size_t busy_ = 0;
  bool stopping_ = false;
};

}  // namespace linserve::server
