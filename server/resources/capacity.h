#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "server/resources/memory_budget.h"
#include "server/resources/serving_load.h"
#include "server/resources/turns.h"

namespace linserve::server {

// What some work is expected to take.
struct Effort {
  double seconds = 0;
  size_t bytes = 0;
};

// The memory and processors that all calls share.
struct Capacity {
  static constexpr std::chrono::seconds kPatience{2};

  // The last quarter of the process's memory is for what nothing reserves: code, stacks, the
  // buffers of connections and the allocator's slack.
  static size_t Reservable(size_t process_bytes) { return process_bytes / 4 * 3; }

  Capacity(size_t process_bytes, size_t message_bytes, size_t threads,
           std::function<void()> purge = {}, std::function<bool(size_t)> has_room = {})
      : memory({.limit = Reservable(process_bytes),
                .name = "--max-memory, less a quarter for the server itself,",
                .patience = kPatience,
                .purge = std::move(purge),
                .has_room = std::move(has_room)}),
        inbox({.limit = std::clamp(message_bytes, process_bytes / 8, process_bytes / 4),
               .name = "the part of --max-memory that is for requests as they came",
               .whole = &memory,
               .patience = kPatience}),
        turns(threads),
        load(threads) {}

  MemoryBudget memory;
  // Requests in their form on the wire. If they could fill the memory, none could be parsed.
  // gRPC holds them, and cancels calls past a quarter, so there must be room for more on their way.
  MemoryBudget inbox;
  Turns turns;
  ServingLoad load;
  // Streams, trainings, large requests and waits for a turn that one named caller may have open.
  size_t long_calls_of_a_name = SIZE_MAX;
};

}  // namespace linserve::server
