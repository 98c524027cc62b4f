#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/api/gate.h"
#include "server/engine/loans.h"
#include "server/main/service.h"

namespace linserve::server {

// A server inside its caller's process.
struct Engine {
  Service service;
  const Gate gate{nullptr};
};

// One call to an engine. Its handler runs on a thread of its own, so the caller's thread is free to
// show progress and to cancel. A unary call is a stream of one message each way.
class EngineCall final : public Call, public Stream {
 public:
  struct Request {
    std::string bytes;
    std::vector<Loan> loans;
  };
  enum class Event { kNone, kReply, kEnded };

  // The engine outlives the call.
  EngineCall(Engine& engine, const Method& method);
  ~EngineCall() override { End(); }

  // For the caller. Await returns kNone after `patience`. After kReply, `reply` holds the message
  // until the next Await, and after kEnded `outcome` is set.
  Event Await(std::chrono::milliseconds patience);
  // Waits until the last request has been read. None ends the sending side. Any thread may send,
  // and is told whether the call goes on.
  bool Send(std::optional<Request> request);
  // Cancels the call if it is under way, and waits until the handler has left the caller's arrays.
  void End();
  const std::string& reply() const { return taken_; }
  const Outcome& outcome() const { return outcome_; }

  // For the handler.
  bool Cancelled() const override { return cancelled_; }
  std::string_view Header(std::string_view /*name*/) const override { return {}; }
  std::string Peer() const override { return "process"; }
  absl::StatusOr<bool> Read(Message* message) override;
  absl::Status Write(const Message& message) override;
  void Offer(const Message& message) override;

 private:
  absl::Status Serve();
  // Waits until `ready`, unless the call is cancelled first.
  absl::Status WaitUntil(std::unique_lock<std::mutex>& lock, absl::FunctionRef<bool()> ready);

  Engine& engine_;
  const Method& method_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Request> request_;
  bool all_sent_ = false;
  std::optional<std::string> reply_;
  std::string taken_;
  bool ended_ = false;
  Outcome outcome_;
  std::atomic<bool> cancelled_ = false;
  std::thread handler_;
};

}  // namespace linserve::server
