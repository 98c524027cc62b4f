#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/types/span.h>

#include "core/base/status.h"

namespace linserve::server {

struct Blob {
  std::string_view bytes;
};
using Parameter = std::variant<int64_t, double, std::string_view, Blob>;
using Parameters = absl::Span<const Parameter>;

// One value of a result, in the member that suits its column.
struct Field {
  int64_t integer = 0;
  double real = 0;
  std::string bytes;  // text or a blob
};
using Row = std::vector<Field>;
using Rows = std::vector<Row>;

class Transaction {
 public:
  virtual ~Transaction() = default;

  // Runs one statement, whose parameters are $1, $2 and so on.
  virtual absl::StatusOr<Rows> Query(const char* sql, Parameters values) = 0;

  // Names this copy of the database. A restore, a copy or a failover changes it.
  virtual absl::StatusOr<std::string> Incarnation() = 0;

  absl::Status Execute(const char* sql, Parameters values) { return Query(sql, values).status(); }
};

// A SQL database with the registry's tables. A store supplies only the schema and transactions:
// the statements, in catalog.cc and alias_log.cc, are standard SQL. Safe to share between threads.
class Store {
 public:
  using Work = std::function<absl::Status(Transaction&)>;

  virtual ~Store() = default;

  // Runs `work` on a snapshot. It does not wait for a writer.
  virtual absl::Status Read(const Work& work) = 0;
  // Runs `work` with no other writer. Its changes are durable if this succeeds, and else undone,
  // except that a connection which is lost during the commit leaves either outcome possible.
  virtual absl::Status Write(const Work& work) = 0;
  // The same for work that deletes, and that should succeed on a full disk. It may run twice.
  virtual absl::Status WriteToFree(const Work& work) { return Write(work); }

  // Overwrites what a journal still holds of deleted rows, where the store can.
  virtual absl::Status Scrub() { return absl::OkStatus(); }

  // Whether other servers write to it too. Such a store has a ChangeFeed.
  virtual bool shared() const { return false; }
  // Never waits. Fails while a transaction is known to have no chance.
  virtual absl::Status CheckReachable() const { return absl::OkStatus(); }
};

}  // namespace linserve::server
