#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "server/registry/store.h"

struct pg_conn;
struct pg_result;

namespace linserve::server {

// One connection to PostgreSQL, for one thread at a time. It connects on first use, and again after
// it was lost.
class PostgresConnection : public Transaction {
 public:
  // Asked now and then during a wait, with how long nothing has moved. An error ends the wait, and
  // the connection with it.
  using Patience = std::function<absl::Status(std::chrono::steady_clock::duration silence)>;

  // The URL must have passed CheckPostgresUrl.
  PostgresConnection(std::string url, Patience patience);

  absl::StatusOr<Rows> Query(const char* sql, Parameters values) override;
  absl::StatusOr<std::string> Incarnation() override;
  // Runs statements that have no parameters.
  absl::Status Script(const char* sql);
  // The same outside a transaction, for statements that are safe to repeat: connects if need be.
  absl::Status Begin(const char* sql);
  // Runs `begin` and `work`, and commits only if both succeed.
  absl::Status Transact(const char* begin, const Store::Work& work);

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  absl::Status Connect();
  // The last result of what was sent, or the first error.
  absl::StatusOr<Result> Receive();
  absl::Status AwaitResult();
  // Closes the connection, and says why it failed.
  absl::Status Lost();

  const std::string url_;
  const Patience patience_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  size_t largest_value_ = 0;  // in this transaction
  bool read_only_ = false;    // whether it was refused a write for that reason
};

}  // namespace linserve::server
