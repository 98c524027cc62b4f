#include "server/registry/migrations.h"

#include <array>
#include <cstdint>

#include "server/registry/numbering.h"

namespace linserve::server {
namespace {

// Append only, since a database records how many of these it has run.
constexpr std::array kMigrations = {
    // The files that are too large for one value. See catalog.cc.
    Migration{.sqlite = R"(
      CREATE TABLE model_pieces (name TEXT, version INTEGER, piece INTEGER, bytes BLOB NOT NULL,
                                 PRIMARY KEY (name, version, piece));
    )",
              .postgres = R"(
      CREATE TABLE model_pieces (name TEXT COLLATE "C", version BIGINT, piece BIGINT,
                                 bytes BYTEA NOT NULL, PRIMARY KEY (name, version, piece),
                                 FOREIGN KEY (name, version) REFERENCES model_files
                                   ON DELETE CASCADE);
      ALTER TABLE model_pieces ALTER bytes SET STORAGE EXTERNAL;
    )"},
    // The linserve.v1.Comparison behind a move. Release 0.1.0 deleted a model's moves without these
    // rows, and steps then counted from 1 again. So the time is part of the key.
    Migration{.sqlite = R"(
      CREATE TABLE evidence (name TEXT, step INTEGER, micros INTEGER, comparison BLOB NOT NULL,
                             PRIMARY KEY (name, step, micros));
    )",
              .postgres = R"(
      CREATE TABLE evidence (name TEXT COLLATE "C", step BIGINT, micros BIGINT,
                             comparison BYTEA NOT NULL, PRIMARY KEY (name, step, micros));
    )"},
    // Each server process's counts of a version's rows in one window. See traffic_log.h.
    Migration{.sqlite = R"(
      CREATE TABLE traffic (name TEXT, version INTEGER, replica INTEGER, start INTEGER,
                            finish INTEGER NOT NULL, counts BLOB NOT NULL,
                            PRIMARY KEY (name, version, replica, start));
    )",
              .postgres = R"(
      CREATE TABLE traffic (name TEXT COLLATE "C", version BIGINT, replica BIGINT, start BIGINT,
                            finish BIGINT NOT NULL, counts BYTEA NOT NULL,
                            PRIMARY KEY (name, version, replica, start));
    )"},
    // One row. See numbering.h.
    Migration{.sqlite = R"(
      CREATE TABLE numbering (id INTEGER PRIMARY KEY, incarnation TEXT NOT NULL,
                              least_version INTEGER NOT NULL);
    )",
              .postgres = R"(
      CREATE TABLE numbering (id BIGINT PRIMARY KEY, incarnation TEXT NOT NULL,
                              least_version BIGINT NOT NULL);
    )"},
    // Who made each entry of `moves` and why, keyed as `evidence` is; and the protected aliases.
    Migration{.sqlite = R"(
      CREATE TABLE authors (name TEXT, step INTEGER, micros INTEGER, who TEXT NOT NULL,
                            reason TEXT NOT NULL, PRIMARY KEY (name, step, micros));
      CREATE TABLE protections (name TEXT, alias TEXT, PRIMARY KEY (name, alias));
    )",
              .postgres = R"(
      CREATE TABLE authors (name TEXT COLLATE "C", step BIGINT, micros BIGINT, who TEXT NOT NULL,
                            reason TEXT NOT NULL, PRIMARY KEY (name, step, micros));
      CREATE TABLE protections (name TEXT COLLATE "C", alias TEXT COLLATE "C",
                                PRIMARY KEY (name, alias));
    )"},
    // The shadow of each entry of `moves` that has one, and the tables of shadow_counts.h and
    // prediction_log.h.
    Migration{.sqlite = R"(
      CREATE TABLE shadows (name TEXT, step INTEGER, micros INTEGER,
                            shadow INTEGER NOT NULL, PRIMARY KEY (name, step, micros));
      CREATE TABLE shadow_counts (name TEXT, version INTEGER, shadow INTEGER,
                                  scored INTEGER, disagreements INTEGER,
                                  distances REAL, farthest REAL,
                                  skipped INTEGER, failed INTEGER,
                                  PRIMARY KEY (name, version, shadow));
      CREATE TABLE logs (name TEXT PRIMARY KEY, id_column TEXT,
                         keep_days REAL, max_bytes INTEGER, stopped INTEGER,
                         bytes INTEGER, dropped INTEGER, last_block INTEGER,
                         labelled_by INTEGER, layout BLOB);
      CREATE TABLE log_blocks (name TEXT, block INTEGER, version INTEGER,
                               earliest INTEGER, latest INTEGER, size INTEGER, labelled INTEGER,
                               bytes INTEGER, metric TEXT, validation REAL,
                               weight REAL, error REAL,
                               ids BLOB, data BLOB, PRIMARY KEY (name, block));
      CREATE INDEX log_blocks_by_time ON log_blocks (name, earliest);
      CREATE TABLE log_erasures (name TEXT, hash INTEGER, micros INTEGER,
                                 PRIMARY KEY (name, hash));
    )",
              .postgres = R"(
      CREATE TABLE shadows (name TEXT COLLATE "C", step BIGINT, micros BIGINT,
                            shadow BIGINT NOT NULL, PRIMARY KEY (name, step, micros));
      CREATE TABLE shadow_counts (name TEXT COLLATE "C", version BIGINT, shadow BIGINT,
                                  scored BIGINT, disagreements BIGINT,
                                  distances DOUBLE PRECISION, farthest DOUBLE PRECISION,
                                  skipped BIGINT, failed BIGINT,
                                  PRIMARY KEY (name, version, shadow));
      CREATE TABLE logs (name TEXT COLLATE "C" PRIMARY KEY, id_column TEXT,
                         keep_days DOUBLE PRECISION, max_bytes BIGINT, stopped BIGINT,
                         bytes BIGINT, dropped BIGINT, last_block BIGINT,
                         labelled_by BIGINT, layout BYTEA);
      CREATE TABLE log_blocks (name TEXT COLLATE "C", block BIGINT, version BIGINT,
                               earliest BIGINT, latest BIGINT, size BIGINT, labelled BIGINT,
                               bytes BIGINT, metric TEXT, validation DOUBLE PRECISION,
                               weight DOUBLE PRECISION, error DOUBLE PRECISION,
                               ids BYTEA, data BYTEA, PRIMARY KEY (name, block));
      CREATE INDEX log_blocks_by_time ON log_blocks (name, earliest);
      CREATE TABLE log_erasures (name TEXT COLLATE "C", hash BIGINT, micros BIGINT,
                                 PRIMARY KEY (name, hash));
      ALTER TABLE log_blocks ALTER ids SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;
    )"},
};

}  // namespace

absl::Status Migrate(Transaction& transaction,
                     absl::FunctionRef<absl::Status(const Migration&)> run) {
  RETURN_IF_ERROR(
      transaction.Execute("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)", {}));
  ASSIGN_OR_RETURN(const Rows done, transaction.Query("SELECT count(*) FROM migrations", {}));
  for (int64_t i = done.at(0).at(0).integer; i < std::ssize(kMigrations); ++i) {
    RETURN_IF_ERROR(run(kMigrations.at(i)));
    RETURN_IF_ERROR(transaction.Execute("INSERT INTO migrations VALUES ($1)", {i + 1}));
  }
  ASSIGN_OR_RETURN(const Rows numbering, transaction.Query("SELECT id FROM numbering", {}));
  return numbering.empty() ? Numbering(transaction).SetFloor(1) : absl::OkStatus();
}

}  // namespace linserve::server
