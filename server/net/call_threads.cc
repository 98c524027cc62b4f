#include "server/net/call_threads.h"

#include <chrono>
#include <utility>

namespace linserve::server {
namespace {

constexpr std::chrono::seconds kLongestIdle(3);

}  // namespace

CallThreads::~CallThreads() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  if (ended_.joinable()) ended_.join();
}

void CallThreads::Run(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (busy_ + tasks_.size() >= threads_.size() && threads_.size() < most_) {
    std::list<std::thread> place(1);
    place.front() = std::thread(&CallThreads::Work, this, place.begin());
    threads_.splice(threads_.end(), place);
  }
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void CallThreads::Work(std::list<std::thread>::iterator self) {
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, kLongestIdle, [this] { return stopping_ || !tasks_.empty(); })) {
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busy_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    --busy_;
  }
  std::thread earlier = std::exchange(ended_, std::move(*self));
  threads_.erase(self);
  lock.unlock();
  if (earlier.joinable()) earlier.join();
}

}  // namespace linserve::server
