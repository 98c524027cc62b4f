#pragma once

#include <memory>
#include <string>

#include "server/registry/store.h"

struct sqlite3;

namespace linserve::server {

// One connection to a SQLite file, for one thread at a time.
class SqliteConnection : public Transaction {
 public:
  enum class Mode { kCreate, kExisting };
  static absl::StatusOr<std::unique_ptr<SqliteConnection>> Open(const std::string& path, Mode mode);
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;
  ~SqliteConnection() override;

  absl::StatusOr<Rows> Query(const char* sql, Parameters values) override;
  absl::StatusOr<std::string> Incarnation() override;
  // Runs statements that have no parameters.
  absl::Status Script(const char* sql);
  // Runs `begin` and `work`, and commits only if both succeed.
  absl::Status Transact(const char* begin, const Store::Work& work);
  // Replaces the other database with a snapshot of this one.
  absl::Status CopyTo(SqliteConnection& other);

 private:
  explicit SqliteConnection(sqlite3* database) : database_(database) {}
  absl::Status LastError() const;

  sqlite3* database_;
};

}  // namespace linserve::server
