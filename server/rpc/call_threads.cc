#include "server/rpc/call_threads.h"

#include <utility>

namespace linserve::server {

CallThreads::~CallThreads() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void CallThreads::Run(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (busy_ + tasks_.size() >= threads_.size() && threads_.size() < most_) {
    threads_.emplace_back([this] { Work(); });
  }
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void CallThreads::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busy_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    --busy_;
  }
}

}  // namespace linserve::server
