#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "server/registry/store.h"

namespace linserve::server {

// An entry of the feed. The stamp is random, so that a database which lost its last commits, and
// then gave their numbers out again, is not mistaken for the one that a reader knew.
struct FeedPosition {
  int64_t number = 0;
  int64_t stamp = 0;
};

// Which models of a shared store changed, in the order of the commits, within a transaction.
class ChangeFeed {
 public:
  explicit ChangeFeed(Transaction& transaction) : transaction_(transaction) {}

  absl::Status Append(const std::string& name);

  struct News {
    FeedPosition end;
    // Unset where the feed does not hold the reader's position, so that anything may have changed.
    std::optional<std::set<std::string>> names;
  };
  absl::StatusOr<News> Since(const FeedPosition& position);

 private:
  Transaction& transaction_;
};

}  // namespace linserve::server
