#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/base/status.h"

namespace linserve::server {

// Runs a task again and again on a thread of its own, with a pause before each run. It logs when
// the task begins to fail and when it succeeds again, and not every failure.
class PeriodicTask {
 public:
  struct Messages {
    const char* failing;
    const char* recovered;
  };
  PeriodicTask(std::chrono::milliseconds pause, Messages messages,
               std::function<absl::Status()> task);
  // Waits for a run that is under way.
  ~PeriodicTask();

 private:
  void Repeat();

  const std::chrono::milliseconds pause_;
  const Messages messages_;
  const std::function<absl::Status()> task_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace linserve::server
