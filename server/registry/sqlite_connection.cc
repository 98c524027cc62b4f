#include "server/registry/sqlite_connection.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

namespace linserve::server {
namespace {

constexpr int kBusyMilliseconds = 5000;

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    // A null pointer would bind NULL.
    return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.empty() ? "" : blob.bytes.data(),
                               blob.bytes.size(), SQLITE_STATIC);
  }
};

Row CurrentRow(sqlite3_stmt* statement) {
  Row row(sqlite3_column_count(statement));
  for (int i = 0; i < static_cast<int>(row.size()); ++i) {
    const int type = sqlite3_column_type(statement, i);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
      row[i].integer = sqlite3_column_int64(statement, i);
      row[i].real = sqlite3_column_double(statement, i);
    } else if (const void* bytes = sqlite3_column_blob(statement, i)) {
      row[i].bytes.assign(static_cast<const char*>(bytes), sqlite3_column_bytes(statement, i));
    }
  }
  return row;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SqliteConnection>> SqliteConnection::Open(const std::string& path,
                                                                         Mode mode) {
  const int flags = SQLITE_OPEN_READWRITE | (mode == Mode::kCreate ? SQLITE_OPEN_CREATE : 0);
  sqlite3* database = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &database, flags, nullptr);
  std::unique_ptr<SqliteConnection> connection(new SqliteConnection(database));
  if (result != SQLITE_OK) {
    return absl::UnavailableError(
        fmt::format("cannot open {}: {}", path, sqlite3_errmsg(database)));
  }
  sqlite3_busy_timeout(database, kBusyMilliseconds);
  // The side files stay when the server stops, so that it can start again on a full disk.
  int persist = mode == Mode::kCreate ? 1 : 0;
  sqlite3_file_control(database, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
  return connection;
}

SqliteConnection::~SqliteConnection() { sqlite3_close(database_); }

absl::StatusOr<Rows> SqliteConnection::Query(const char* sql, Parameters values) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_, sql, -1, &statement, nullptr) != SQLITE_OK) return LastError();
  const absl::Cleanup finalize = [&] { sqlite3_finalize(statement); };
  int number = 0;
  for (const Parameter& value : values) {
    const int index = sqlite3_bind_parameter_index(statement, fmt::format("${}", ++number).c_str());
    if (std::visit(Binder{statement, index}, value) != SQLITE_OK) return LastError();
  }
  Rows rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) rows.push_back(CurrentRow(statement));
  if (result != SQLITE_DONE) return LastError();
  return rows;
}

// The file's time of birth. Unlike its inode and device, that outlasts a remount everywhere. It is
// zero where the file system keeps none.
absl::StatusOr<std::string> SqliteConnection::Incarnation() {
  struct statx file {};
  const char* path = sqlite3_db_filename(database_, "main");
  if (statx(AT_FDCWD, path, 0, STATX_BTIME, &file) != 0 || (file.stx_mask & STATX_BTIME) == 0) {
    return "0";
  }
  return fmt::format("{}.{:09}", file.stx_btime.tv_sec, file.stx_btime.tv_nsec);
}

absl::Status SqliteConnection::Script(const char* sql) {
  if (sqlite3_exec(database_, sql, nullptr, nullptr, nullptr) != SQLITE_OK) return LastError();
  return absl::OkStatus();
}

absl::Status SqliteConnection::Transact(const char* begin, const Store::Work& work) {
  const absl::Cleanup roll_back = [&] {
    if (sqlite3_get_autocommit(database_) == 0) Script("ROLLBACK").IgnoreError();
  };
  RETURN_IF_ERROR(Script(begin));
  RETURN_IF_ERROR(work(*this));
  return Script("COMMIT");
}

absl::Status SqliteConnection::CopyTo(SqliteConnection& other) {
  sqlite3_backup* backup = sqlite3_backup_init(other.database_, "main", database_, "main");
  if (backup == nullptr) return other.LastError();
  const int result = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (result == SQLITE_DONE) return absl::OkStatus();
  return absl::UnavailableError(
      fmt::format("cannot copy the registry: {}", sqlite3_errstr(result)));
}

absl::Status SqliteConnection::LastError() const {
  const char* cause = sqlite3_errmsg(database_);
  // SQLite calls a quota, or no room for one of its side files, an error of input or output.
  const int code = sqlite3_errcode(database_);
  const int system_error = sqlite3_system_errno(database_);
  const bool full = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
                    (system_error == ENOSPC || system_error == EDQUOT);
  switch (full ? SQLITE_FULL : code) {
    case SQLITE_FULL:
      return ResourceExhausted("the registry's disk is full; free some space and try again");
    case SQLITE_NOMEM:
      return ResourceExhausted("the registry ran out of memory");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError(
          fmt::format("the registry's file is damaged ({}); restore a backup", cause));
    case SQLITE_IOERR:
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_BUSY:
      return absl::UnavailableError(fmt::format(
          "the registry cannot use its disk ({}); check that the data folder is writable and has "
          "space",
          cause));
    default:
      return absl::InternalError(fmt::format("the registry failed: {}", cause));
  }
}

}  // namespace linserve::server
