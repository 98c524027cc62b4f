#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include "core/base/status.h"
#include "server/api/caller.h"
#include "server/codec/lent_arrays.h"
#include "server/registry/catalog.h"
#include "server/resources/capacity.h"

namespace linserve::server {

using Message = google::protobuf::Message;

// A request of up to this size reserves no memory, and never queues behind a larger one.
inline constexpr size_t kLargestSmallRequest = size_t{256} << 10;

// Whether a call stopped, with nothing done, because it may not wait. It must start again on a
// thread where it may.
bool WouldWait(const absl::Status& status);

// One call, whatever transport brought it, with its share of the server's memory and processors.
class Call {
 public:
  explicit Call(Capacity& capacity);
  virtual ~Call();

  // Whether the caller has gone or its deadline has passed. Any thread may ask.
  virtual bool Cancelled() const = 0;
  // A header by its lower-case name, or empty.
  virtual std::string_view Header(std::string_view name) const = 0;
  virtual std::string Peer() const = 0;

  absl::Status CheckCancelled() const {
    return Cancelled() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  }

  // Comes before any wait. Fails with WouldWait unless `may_wait`.
  absl::Status CheckMayWait() const;
  // These two keep a named caller from crowding others out. The first counts this among its long
  // calls, of which it may have only so many. The second keeps the last quarter of a budget from
  // it while it has others open.
  absl::Status CountAsLong();
  absl::Status CheckShareOf(const MemoryBudget& budget) const;
  // Reserves the memory of the request as it came, which has this size so far.
  absl::Status Receive(size_t bytes);
  // Comes before work. It reserves the memory and, once the call's work is not brief, waits for a
  // turn. Claims add up.
  absl::Status Claim(const Effort& effort);
  // Comes before a wait for anything but a processor. The memory stays reserved.
  void EndTurn();
  // Comes after each request or message is read. Fits yield only to calls that serve, and any
  // other call ends its turn here.
  void SetServing(bool serving);
  // The part of the claimed memory that must outlast the call, until its reply is sent. Or null.
  std::unique_ptr<MemoryBudget::Reservation> KeepForReply(size_t bytes);
  // Gives back all that was received and claimed.
  void Release();

  bool may_wait = true;
  std::shared_ptr<const Caller> caller;  // nobody, until the gate has read the token
  bool is_traffic = true;                // false for rows that only try a model out
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  VersionId subject;  // what the call turned out to be about, for the log
  LentArrays lent;    // with the message that was read last; only training and prediction take any

 private:
  absl::Status TakeTurnUnlessBrief();
  void SetHasTurn(bool has_turn);

  Capacity& capacity_;
  MemoryBudget::Reservation received_;
  MemoryBudget::Reservation memory_;
  Effort claimed_;
  bool has_turn_ = false;
  bool serving_ = true;
  bool long_ = false;
};

// The messages of a streaming call. Read and Write wait, and are for the handler's thread. Both end
// the call's turn, and Read releases what it had claimed.
class Stream {
 public:
  virtual ~Stream() = default;

  // False once the caller has sent everything. A caller that fails, stalls or sends something
  // unreadable gives an error.
  virtual absl::StatusOr<bool> Read(Message* message) = 0;
  virtual absl::Status Write(const Message& message) = 0;
  // Writes only if that needs no wait. Any thread may call it while the handler runs.
  virtual void Offer(const Message& message) = 0;
};

}  // namespace linserve::server
