#pragma once

#include <absl/functional/function_ref.h>

#include "server/registry/store.h"

namespace linserve::server {

// One addition to the tables of format 1, in each store's dialect.
struct Migration {
  const char* sqlite;
  const char* postgres;
};

// Within a write transaction, gives `run` each migration that the store has not had, in order.
absl::Status Migrate(Transaction& transaction,
                     absl::FunctionRef<absl::Status(const Migration&)> run);

}  // namespace linserve::server
