#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <string>

#include "server/registry/change_feed.h"
#include "server/registry/serving_table.h"
#include "server/registry/store.h"
#include "server/resources/memory_budget.h"

namespace linserve::server {

// Brings a serving table up to date with a store that other servers change. It loads a version
// before it publishes an alias to it, so the table can answer for every alias without the store.
// Where a version does not load, the alias serves what a rollback would. For one thread at a time.
class Follower {
 public:
  // Whoever else loads versions into the table holds `load_mutex` from the read to the insert.
  Follower(Store& store, ServingTable& table, MemoryBudget& memory, std::mutex& load_mutex)
      : store_(store), table_(table), memory_(memory), load_mutex_(load_mutex) {}

  absl::Status CatchUp();

 private:
  absl::Status Refresh(Transaction& transaction, const std::string& name, bool trust_memory);

  Store& store_;
  ServingTable& table_;
  MemoryBudget& memory_;
  std::mutex& load_mutex_;
  FeedPosition position_;
  std::set<std::string> short_of_memory_;  // the models to try again
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace linserve::server
