#include "server/registry/sqlite_store.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <system_error>
#include <utility>

#include "io/whole_file.h"
#include "server/registry/migrations.h"
#include "server/registry/numbering.h"
#include "server/registry/sqlite_connection.h"
#include "server/registry/sqlite_space.h"

namespace linserve::server {
namespace {

constexpr const char* kRegistryFile = "registry.sqlite3";
constexpr int64_t kRegistryFormat = 1;

// With synchronous = FULL, a commit returns only once the log is on disk.
constexpr const char* kSettings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA journal_size_limit = 16777216;
  PRAGMA secure_delete = ON;
  PRAGMA synchronous = FULL;
  PRAGMA temp_store = MEMORY;
)";

// The tables of format 1, to which migrations.cc adds.
constexpr const char* kSchema = R"(
  PRAGMA auto_vacuum = FULL;
  BEGIN;
  -- A name's row outlives its versions, so that their numbers are never reused.
  CREATE TABLE models (name TEXT PRIMARY KEY, last_version INTEGER NOT NULL);
  -- listing is a linserve.v1.ModelListing, and file a model file.
  CREATE TABLE versions (name TEXT, version INTEGER, listing BLOB NOT NULL,
                         PRIMARY KEY (name, version));
  CREATE TABLE model_files (name TEXT, version INTEGER, file BLOB NOT NULL,
                            PRIMARY KEY (name, version));
  CREATE TABLE requests (id TEXT PRIMARY KEY, digest TEXT NOT NULL, name TEXT NOT NULL,
                         version INTEGER NOT NULL);
  CREATE TABLE moves (name TEXT, step INTEGER, alias TEXT NOT NULL, version INTEGER NOT NULL,
                      candidate INTEGER NOT NULL, share REAL NOT NULL, cause INTEGER NOT NULL,
                      micros INTEGER NOT NULL, previous INTEGER NOT NULL, PRIMARY KEY (name, step));
  -- Each alias's latest move.
  CREATE TABLE aliases (name TEXT, alias TEXT, step INTEGER NOT NULL, PRIMARY KEY (name, alias));
  PRAGMA user_version = 1;
  COMMIT;
)";

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

// The kernel drops the lock with the process, so a killed server leaves nothing to clean up.
absl::StatusOr<OpenFile> LockFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  }
  OpenFile lock(error ? nullptr : std::fopen((folder / "lock").c_str(), "ae"));
  if (lock && flock(fileno(lock.get()), LOCK_EX | LOCK_NB) == 0) return lock;
  if (lock && errno == EWOULDBLOCK) {
    return absl::FailedPreconditionError(fmt::format(
        "the data folder {} is in use by another linserve-server; stop it or give another "
        "--data-dir",
        folder.string()));
  }
  return absl::FailedPreconditionError(fmt::format("cannot use the data folder {}: {}",
                                                   folder.string(),
                                                   error ? error.message() : std::strerror(errno)));
}

absl::Status CheckFormat(SqliteConnection& connection, const std::string& path) {
  ASSIGN_OR_RETURN(const Rows rows, connection.Query("PRAGMA user_version", {}));
  const int64_t format = rows.at(0).at(0).integer;
  if (format == 0) {
    return absl::DataLossError(fmt::format(
        "{} is empty, or is no registry; restore a backup, or delete it to start with no models",
        path));
  }
  if (format <= kRegistryFormat) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{} is in format {}, and this server reads up to format {}; upgrade linserve",
                  path, format, kRegistryFormat));
}

absl::Status MigrateSqlite(SqliteConnection& connection) {
  return connection.Transact("BEGIN IMMEDIATE", [&](Transaction& transaction) {
    return Migrate(transaction,
                   [&](const Migration& migration) { return connection.Script(migration.sqlite); });
  });
}

// Makes a private database file, whose name appears only once `fill` has made it whole.
absl::Status CreateDatabase(const std::filesystem::path& file,
                            absl::FunctionRef<absl::Status(SqliteConnection&)> fill) {
  try {
    if (std::filesystem::exists(file)) throw std::system_error(EEXIST, std::generic_category());
    io::Draft draft(file, io::kPrivate);
    {
      ASSIGN_OR_RETURN(const auto connection,
                       SqliteConnection::Open(draft.path(), SqliteConnection::Mode::kExisting));
      // A draft that fails is thrown away, so it needs no journal.
      RETURN_IF_ERROR(connection->Script("PRAGMA journal_mode = OFF"));
      RETURN_IF_ERROR(fill(*connection));
    }
    draft.PublishAsNew();
    return absl::OkStatus();
  } catch (const std::system_error& error) {
    return InvalidArgument("cannot create {}: {}", file.string(), error.code().message());
  }
}

absl::Status PrepareSchema(SqliteConnection& connection, const std::string& path) {
  RETURN_IF_ERROR(CheckFormat(connection, path));
  ASSIGN_OR_RETURN(const Rows vacuum, connection.Query("PRAGMA auto_vacuum", {}));
  // A server that was killed while it freed a full disk left the mode INCREMENTAL.
  if (vacuum.at(0).at(0).integer == 2) connection.Script("PRAGMA auto_vacuum = FULL").IgnoreError();
  RETURN_IF_ERROR(connection.Script(kSettings));
  return MigrateSqlite(connection);
}

class SqliteStore : public Store {
 public:
  absl::Status Open(const std::filesystem::path& folder) {
    const std::string path = folder / kRegistryFile;
    ASSIGN_OR_RETURN(lock_, LockFolder(folder));
    if (!HoldsSqliteStore(folder)) {
      RETURN_IF_ERROR(CreateDatabase(path, [](auto& created) { return created.Script(kSchema); }));
    }
    ASSIGN_OR_RETURN(writer_, SqliteConnection::Open(path, SqliteConnection::Mode::kCreate));
    RETURN_IF_ERROR(PrepareSchema(*writer_, path));
    space_ = std::make_unique<SqliteSpace>(*writer_, path, folder / "spare-space");
    space_->SetAside();
    ASSIGN_OR_RETURN(reader_, SqliteConnection::Open(path, SqliteConnection::Mode::kExisting));
    return reader_->Script("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY");
  }

  absl::Status Read(const Work& work) override {
    const std::lock_guard lock(reader_mutex_);
    return reader_->Transact("BEGIN", work);
  }

  absl::Status Write(const Work& work) override {
    const std::lock_guard lock(writer_mutex_);
    RETURN_IF_ERROR(writer_->Transact("BEGIN IMMEDIATE", work));
    space_->SetAside();
    return absl::OkStatus();
  }

  absl::Status WriteToFree(const Work& work) override {
    if (absl::Status status = Write(work); !absl::IsResourceExhausted(status)) return status;
    const std::lock_guard lock(writer_mutex_);
    return space_->DeleteOnFullDisk(work);
  }

  absl::Status Scrub() override {
    const std::scoped_lock lock(writer_mutex_, reader_mutex_);
    return writer_->Script("PRAGMA wal_checkpoint(TRUNCATE)");
  }

 private:
  OpenFile lock_;
  std::mutex writer_mutex_;
  std::unique_ptr<SqliteConnection> writer_;
  std::unique_ptr<SqliteSpace> space_;
  std::mutex reader_mutex_;
  std::unique_ptr<SqliteConnection> reader_;
};

class MemoryStore : public Store {
 public:
  explicit MemoryStore(std::unique_ptr<SqliteConnection> connection)
      : connection_(std::move(connection)) {}

  absl::Status Read(const Work& work) override { return Write(work); }

  absl::Status Write(const Work& work) override {
    const std::lock_guard lock(mutex_);
    return connection_->Transact("BEGIN", work);
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<SqliteConnection> connection_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& folder) {
  auto store = std::make_unique<SqliteStore>();
  RETURN_IF_ERROR(store->Open(std::filesystem::absolute(folder)));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore() {
  const std::string path = ":memory:";
  ASSIGN_OR_RETURN(auto connection, SqliteConnection::Open(path, SqliteConnection::Mode::kCreate));
  RETURN_IF_ERROR(connection->Script(kSchema));
  RETURN_IF_ERROR(PrepareSchema(*connection, path));
  return std::make_unique<MemoryStore>(std::move(connection));
}

bool HoldsSqliteStore(const std::filesystem::path& folder) {
  std::error_code unreadable;
  return std::filesystem::exists(folder / kRegistryFile, unreadable);
}

absl::Status BackUpSqliteStore(const std::filesystem::path& folder,
                               const std::filesystem::path& file) {
  const std::string path = std::filesystem::absolute(folder) / kRegistryFile;
  ASSIGN_OR_RETURN(const auto source,
                   SqliteConnection::Open(path, SqliteConnection::Mode::kExisting));
  RETURN_IF_ERROR(CheckFormat(*source, path));
  return CreateDatabase(file, [&](SqliteConnection& copy) -> absl::Status {
    RETURN_IF_ERROR(source->CopyTo(copy));
    RETURN_IF_ERROR(MigrateSqlite(copy));
    RETURN_IF_ERROR(Numbering(copy).MarkAsBackup());
    // The copy took over the source's log mode. Leaving it moves the log into the file, or fails.
    return copy.Script("PRAGMA journal_mode = DELETE");
  });
}

}  // namespace linserve::server
