#include "server/registry/store_copy.h"

#include "server/registry/catalog.h"
#include "server/registry/change_feed.h"
#include "server/registry/numbering.h"

namespace linserve::server {
namespace {

class Copier {
 public:
  Copier(Transaction& from, Transaction& to) : from_(from), to_(to) {}

  absl::Status CheckEmpty() {
    ASSIGN_OR_RETURN(const Rows rows, to_.Query("SELECT name FROM models LIMIT 1", {}));
    if (rows.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(fmt::format(
        "the database already holds a registry, with the model '{}'; copy into a new database, or "
        "move single models with export and import",
        rows[0][0].bytes));
  }

  absl::Status CopyNames(bool announce) {
    return ForEach("SELECT name, last_version FROM models", [&](const Row& row) -> absl::Status {
      if (announce) RETURN_IF_ERROR(ChangeFeed(to_).Append(row[0].bytes));
      return to_.Execute("INSERT INTO models VALUES ($1, $2)", {row[0].bytes, row[1].integer});
    });
  }

  // One file is in memory at a time.
  absl::Status CopyVersions(int64_t* count) {
    return ForEach("SELECT name, version, listing FROM versions", [&](const Row& row) {
      ++*count;
      return CopyVersion({row[0].bytes, row[1].integer}, row[2].bytes);
    });
  }

  absl::Status CopyRequests() {
    return ForEach("SELECT id, digest, name, version FROM requests", [&](const Row& row) {
      return to_.Execute("INSERT INTO requests VALUES ($1, $2, $3, $4)",
                         {row[0].bytes, row[1].bytes, row[2].bytes, row[3].integer});
    });
  }

  absl::Status CopyMoves() {
    return ForEach(
        "SELECT name, step, alias, version, candidate, share, cause, micros, previous FROM moves",
        [&](const Row& row) {
          return to_.Execute(
              "INSERT INTO moves VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
              {row[0].bytes, row[1].integer, row[2].bytes, row[3].integer, row[4].integer,
               row[5].real, row[6].integer, row[7].integer, row[8].integer});
        });
  }

  absl::Status CopyEvidence() {
    return ForEach("SELECT name, step, micros, comparison FROM evidence", [&](const Row& row) {
      return to_.Execute("INSERT INTO evidence VALUES ($1, $2, $3, $4)",
                         {row[0].bytes, row[1].integer, row[2].integer, Blob{row[3].bytes}});
    });
  }

  absl::Status CopyAuthors() {
    return ForEach("SELECT name, step, micros, who, reason FROM authors", [&](const Row& row) {
      return to_.Execute(
          "INSERT INTO authors VALUES ($1, $2, $3, $4, $5)",
          {row[0].bytes, row[1].integer, row[2].integer, row[3].bytes, row[4].bytes});
    });
  }

  absl::Status CopyProtections() {
    return ForEach("SELECT name, alias FROM protections", [&](const Row& row) {
      return to_.Execute("INSERT INTO protections VALUES ($1, $2)", {row[0].bytes, row[1].bytes});
    });
  }

  absl::Status CopyAliases() {
    return ForEach("SELECT name, alias, step FROM aliases", [&](const Row& row) {
      return to_.Execute("INSERT INTO aliases VALUES ($1, $2, $3)",
                         {row[0].bytes, row[1].bytes, row[2].integer});
    });
  }

 private:
  absl::Status ForEach(const char* select, const std::function<absl::Status(const Row&)>& copy) {
    ASSIGN_OR_RETURN(const Rows rows, from_.Query(select, {}));
    for (const Row& row : rows) RETURN_IF_ERROR(copy(row));
    return absl::OkStatus();
  }

  absl::Status CopyVersion(const VersionId& id, std::string_view listing) {
    ASSIGN_OR_RETURN(const std::string file, Catalog(from_).File(id));
    return Catalog(to_).Put(id, listing, file);
  }

  Transaction& from_;
  Transaction& to_;
};

}  // namespace

absl::StatusOr<int64_t> CopyStore(Store& from, Store& to) {
  int64_t versions = 0;
  RETURN_IF_ERROR(from.Read([&](Transaction& source) {
    return to.Write([&](Transaction& target) -> absl::Status {
      Copier copier(source, target);
      RETURN_IF_ERROR(copier.CheckEmpty());
      ASSIGN_OR_RETURN(const int64_t floor, Numbering(source).Floor());
      RETURN_IF_ERROR(Numbering(target).SetFloor(floor));
      RETURN_IF_ERROR(copier.CopyNames(to.shared()));
      RETURN_IF_ERROR(copier.CopyVersions(&versions));
      RETURN_IF_ERROR(copier.CopyRequests());
      RETURN_IF_ERROR(copier.CopyMoves());
      RETURN_IF_ERROR(copier.CopyEvidence());
      RETURN_IF_ERROR(copier.CopyAuthors());
      RETURN_IF_ERROR(copier.CopyProtections());
      return copier.CopyAliases();
    });
  }));
  return versions;
}

}  // namespace linserve::server
