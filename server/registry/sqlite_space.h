#pragma once

#include <filesystem>
#include <utility>

#include "server/registry/sqlite_connection.h"

namespace linserve::server {

// Deleting takes disk space before it frees any, since SQLite first logs the pages that change.
// This keeps that much aside in a spare file. For one thread at a time.
class SqliteSpace {
 public:
  SqliteSpace(SqliteConnection& writer, std::filesystem::path database, std::filesystem::path spare)
      : writer_(writer), database_(std::move(database)), spare_(std::move(spare)) {}

  // Sizes the spare file for the database as it is now, if the disk has the room.
  void SetAside();
  // Runs a transaction that deletes, in the spare file's space, and then shrinks the database.
  absl::Status DeleteOnFullDisk(const Store::Work& work);

 private:
  void Shrink();

  SqliteConnection& writer_;
  const std::filesystem::path database_;
  const std::filesystem::path spare_;
};

}  // namespace linserve::server
