#include "server/registry/postgres_store.h"

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

#include "server/registry/migrations.h"
#include "server/registry/periodic_task.h"
#include "server/registry/postgres_connection.h"
#include "server/registry/postgres_url.h"

namespace linserve::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kPostgresFormat = 1;

// A large model can keep a sound database silent for long. So it is a heartbeat, on a connection of
// its own, that tells a busy database from one that hangs.
constexpr std::chrono::milliseconds kHeartbeatPause(250);
constexpr std::chrono::seconds kLongestHeartbeat(3);
constexpr std::chrono::seconds kLongestSilence(60);

// Settings last for one transaction, so no state is kept in a session.
constexpr const char* kBeginRead = R"(
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SET LOCAL search_path = linserve;
  SET LOCAL lock_timeout = '3s';
)";

// Writers take turns on one lock, whose number spells "linserve", and each statement then sees all
// that the writers before it committed. A server that freezes with the lock loses it before the
// next one gives up.
constexpr const char* kBeginWrite = R"(
  BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL search_path = linserve;
  SET LOCAL idle_in_transaction_session_timeout = '8s';
  SET LOCAL lock_timeout = '10s';
  SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';
  SELECT pg_advisory_xact_lock(x'6c696e7365727665'::bigint);
)";

// The tables of format 1, to which migrations.cc adds: those of sqlite_store.cc, and two more.
// Names sort by their bytes there too, and a request's id may hold the zero byte, which text
// cannot.
constexpr const char* kPostgresSchema = R"(
  CREATE TABLE models (name TEXT COLLATE "C" PRIMARY KEY, last_version BIGINT NOT NULL);
  CREATE TABLE versions (name TEXT COLLATE "C", version BIGINT, listing BYTEA NOT NULL,
                         PRIMARY KEY (name, version));
  CREATE TABLE model_files (name TEXT COLLATE "C", version BIGINT, file BYTEA NOT NULL,
                            PRIMARY KEY (name, version));
  -- Weights hardly compress.
  ALTER TABLE model_files ALTER file SET STORAGE EXTERNAL;
  CREATE TABLE requests (id BYTEA PRIMARY KEY, digest TEXT NOT NULL,
                         name TEXT COLLATE "C" NOT NULL, version BIGINT NOT NULL);
  CREATE TABLE moves (name TEXT COLLATE "C", step BIGINT, alias TEXT COLLATE "C" NOT NULL,
                      version BIGINT NOT NULL, candidate BIGINT NOT NULL,
                      share DOUBLE PRECISION NOT NULL, cause BIGINT NOT NULL,
                      micros BIGINT NOT NULL, previous BIGINT NOT NULL, PRIMARY KEY (name, step));
  CREATE TABLE aliases (name TEXT COLLATE "C", alias TEXT COLLATE "C", step BIGINT NOT NULL,
                        PRIMARY KEY (name, alias));
  -- See change_feed.h. Its first entry is for no model.
  CREATE TABLE changes (number BIGINT PRIMARY KEY, stamp BIGINT NOT NULL, name TEXT NOT NULL);
  INSERT INTO changes VALUES (1, (random() * 1e18)::bigint, '');
  CREATE TABLE format (version BIGINT NOT NULL);
  INSERT INTO format VALUES (1);
)";

// Under the writers' lock, so that of servers that start together only one makes the tables.
absl::Status PrepareTables(PostgresConnection& connection) {
  ASSIGN_OR_RETURN(const Rows found,
                   connection.Query("SELECT (SELECT count(*) FROM pg_namespace WHERE nspname = "
                                    "'linserve'), (SELECT count(*) FROM pg_tables WHERE "
                                    "schemaname = 'linserve' AND tablename = 'format')",
                                    {}));
  // Even IF NOT EXISTS would need the right to create schemas, which the schema's owner may lack.
  if (found.at(0).at(0).integer == 0) RETURN_IF_ERROR(connection.Script("CREATE SCHEMA linserve"));
  if (found.at(0).at(1).integer == 0) return connection.Script(kPostgresSchema);
  ASSIGN_OR_RETURN(const Rows rows, connection.Query("SELECT max(version) FROM format", {}));
  const int64_t format = rows.at(0).at(0).integer;
  if (format <= kPostgresFormat) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "the registry's database is in format {}, and this server reads up to format {}; upgrade "
      "linserve",
      format, kPostgresFormat));
}

absl::Status CheckSilence(Clock::duration silence, std::chrono::seconds longest) {
  if (silence <= longest) return absl::OkStatus();
  return absl::UnavailableError(
      fmt::format("the registry's database has not answered for {} s", longest.count()));
}

class PostgresStore : public Store {
 public:
  explicit PostgresStore(const std::string& url)
      : writer_(url, std::bind_front(&PostgresStore::KeepWaiting, this)),
        reader_(url, std::bind_front(&PostgresStore::KeepWaiting, this)),
        probe_(url, [](Clock::duration wait) { return CheckSilence(wait, kLongestHeartbeat); }) {}

  absl::Status Open() {
    RETURN_IF_ERROR(Beat());
    heartbeat_.emplace(kHeartbeatPause,
                       PeriodicTask::Messages{"the database is down", "the database is back"},
                       [this] { return Beat(); });
    return Write([&](Transaction& transaction) -> absl::Status {
      RETURN_IF_ERROR(PrepareTables(writer_));
      return Migrate(transaction, [&](const Migration& migration) {
        return writer_.Script(migration.postgres);
      });
    });
  }

  absl::Status Read(const Work& work) override {
    const std::lock_guard lock(reader_mutex_);
    RETURN_IF_ERROR(CheckReachable());
    return reader_.Transact(kBeginRead, work);
  }

  absl::Status Write(const Work& work) override {
    const std::lock_guard lock(writer_mutex_);
    RETURN_IF_ERROR(CheckReachable());
    return writer_.Transact(kBeginWrite, work);
  }

  bool shared() const override { return true; }

  absl::Status CheckReachable() const override {
    if (down_) return absl::UnavailableError("the registry's database is down; try again later");
    return CheckSilence(Clock::now() - last_beat_.load(), kLongestHeartbeat);
  }

 private:
  absl::Status Beat() {
    absl::Status status = probe_.Begin("SELECT 1");
    if (status.ok()) last_beat_ = Clock::now();
    down_ = !status.ok();
    return status;
  }

  absl::Status KeepWaiting(Clock::duration silence) const {
    RETURN_IF_ERROR(CheckReachable());
    return CheckSilence(silence, kLongestSilence);
  }

  std::mutex writer_mutex_;
  PostgresConnection writer_;
  std::mutex reader_mutex_;
  PostgresConnection reader_;
  PostgresConnection probe_;
  std::atomic<Clock::time_point> last_beat_;
  std::atomic<bool> down_ = false;
  std::optional<PeriodicTask> heartbeat_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenPostgresStore(const std::string& url) {
  RETURN_IF_ERROR(CheckPostgresUrl(url));
  auto store = std::make_unique<PostgresStore>(url);
  RETURN_IF_ERROR(store->Open());
  return store;
}

}  // namespace linserve::server
