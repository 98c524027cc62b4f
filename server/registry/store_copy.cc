#include "server/registry/store_copy.h"

#include "server/registry/catalog.h"
#include "server/registry/change_feed.h"
#include "server/registry/numbering.h"

namespace linserve::server {
namespace {

// A table that is copied as it is. Its columns are text (t), integers (i), reals (r) and blobs (b).
struct PlainTable {
  const char* name;
  std::string_view columns;
};
constexpr PlainTable kPlainTables[] = {
    {"requests", "ttti"}, {"moves", "titiiriii"},         {"evidence", "tiib"},
    {"authors", "tiitt"}, {"protections", "tt"},          {"aliases", "tti"},
    {"shadows", "tiii"},  {"shadow_counts", "tiiiirrii"}, {"logs", "ttriiiiiib"}};
constexpr PlainTable kLogBlocks = {"log_blocks", "tiiiiiiitrrrbb"};

absl::Status CheckEmpty(Transaction& to) {
  ASSIGN_OR_RETURN(const Rows rows, to.Query("SELECT name FROM models LIMIT 1", {}));
  if (rows.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "the database already holds a registry, with the model '{}'; copy into a new database, or "
      "move single models with export and import",
      rows[0][0].bytes));
}

absl::Status CopyRows(Transaction& from, Transaction& to, const PlainTable& table,
                      std::string_view condition = "", Parameters bounds = {}) {
  const std::string select = fmt::format("SELECT * FROM {} {}", table.name, condition);
  std::string insert = fmt::format("INSERT INTO {} VALUES ($1", table.name);
  for (size_t i = 2; i <= table.columns.size(); ++i) insert += fmt::format(", ${}", i);
  insert += ')';
  ASSIGN_OR_RETURN(const Rows rows, from.Query(select.c_str(), bounds));
  for (const Row& row : rows) {
    std::vector<Parameter> values;
    for (const char kind : table.columns) {
      const Field& field = row.at(values.size());
      values.push_back(kind == 'i'   ? Parameter(field.integer)
                       : kind == 'r' ? Parameter(field.real)
                       : kind == 'b' ? Parameter(Blob{field.bytes})
                                     : Parameter(field.bytes));
    }
    RETURN_IF_ERROR(to.Execute(insert.c_str(), values));
  }
  return absl::OkStatus();
}

// Of these two, one file or block is in memory at a time.
absl::StatusOr<int64_t> CopyVersions(Transaction& from, Transaction& to) {
  ASSIGN_OR_RETURN(const Rows rows, from.Query("SELECT name, version, listing FROM versions", {}));
  for (const Row& row : rows) {
    const VersionId id{row[0].bytes, row[1].integer};
    ASSIGN_OR_RETURN(const std::string file, Catalog(from).File(id));
    RETURN_IF_ERROR(Catalog(to).Put(id, row[2].bytes, file));
  }
  return std::ssize(rows);
}

absl::Status CopyLogBlocks(Transaction& from, Transaction& to) {
  ASSIGN_OR_RETURN(const Rows rows, from.Query("SELECT name, block FROM log_blocks", {}));
  for (const Row& row : rows) {
    RETURN_IF_ERROR(CopyRows(from, to, kLogBlocks, "WHERE name = $1 AND block = $2",
                             {row[0].bytes, row[1].integer}));
  }
  return absl::OkStatus();
}

absl::Status AnnounceModels(Transaction& to) {
  ASSIGN_OR_RETURN(const Rows rows, to.Query("SELECT name FROM models", {}));
  for (const Row& row : rows) RETURN_IF_ERROR(ChangeFeed(to).Append(row[0].bytes));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> CopyStore(Store& from, Store& to) {
  int64_t versions = 0;
  RETURN_IF_ERROR(from.Read([&](Transaction& source) {
    return to.Write([&](Transaction& target) -> absl::Status {
      RETURN_IF_ERROR(CheckEmpty(target));
      ASSIGN_OR_RETURN(const int64_t floor, Numbering(source).Floor());
      RETURN_IF_ERROR(Numbering(target).SetFloor(floor));
      RETURN_IF_ERROR(CopyRows(source, target, {"models", "ti"}));
      if (to.shared()) RETURN_IF_ERROR(AnnounceModels(target));
      ASSIGN_OR_RETURN(versions, CopyVersions(source, target));
      for (const PlainTable& table : kPlainTables) RETURN_IF_ERROR(CopyRows(source, target, table));
      return CopyLogBlocks(source, target);
    });
  }));
  return versions;
}

}  // namespace linserve::server
