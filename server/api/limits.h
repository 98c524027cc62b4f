#pragma once

#include <cstddef>

#include "core/base/limits.h"
#include "server/codec/table_limits.h"

namespace linserve::server {

// Every limit that a flag sets. A refusal names the flag.
struct ServerLimits {
  TableLimits table;
  Limits model;
  size_t message_bytes = size_t{64} << 20;
  size_t streams = 256;
  size_t stream_idle_seconds = 300;
  size_t trainings = 2;
  size_t queued_trainings = 64;
  size_t drift_window_seconds = 3600;
  // The defaults of these two flags depend on the machine.
  size_t memory = 0;
  size_t training_memory = 0;
};

// What a page or one reply of a stream aims to stay under. With the warnings and the framing, it
// fits the 4 MiB that gRPC's clients accept by default.
inline constexpr size_t kReplyBytes = size_t{3} << 20;

}  // namespace linserve::server
