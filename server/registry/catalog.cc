#include "server/registry/catalog.h"

#include <utility>

#include "server/codec/model_file.h"
#include "server/registry/model_ref.h"
#include "server/registry/numbering.h"

namespace linserve::server {

absl::StatusOr<int64_t> Catalog::Add(const std::string& name, std::string_view listing,
                                     std::string_view file, const RequestKey& request) {
  Numbering numbering(transaction_);
  ASSIGN_OR_RETURN(const int64_t floor, numbering.Floor());
  RETURN_IF_ERROR(numbering.SetFloor(floor));
  ASSIGN_OR_RETURN(
      const Rows next,
      transaction_.Query("INSERT INTO models VALUES ($1, $2) ON CONFLICT (name) "
                         "DO UPDATE SET last_version = CASE WHEN models.last_version < $2 "
                         "THEN $2 ELSE models.last_version + 1 END RETURNING last_version",
                         {name, floor}));
  const int64_t number = next.at(0).at(0).integer;
  RETURN_IF_ERROR(Put({name, number}, listing, file));
  if (request.id.empty()) return number;
  RETURN_IF_ERROR(transaction_.Execute("INSERT INTO requests VALUES ($1, $2, $3, $4)",
                                       {request.StoredId(), request.digest, name, number}));
  return number;
}

absl::Status Catalog::Put(const VersionId& id, std::string_view listing, std::string_view file) {
  RETURN_IF_ERROR(transaction_.Execute("INSERT INTO versions VALUES ($1, $2, $3)",
                                       {id.name, id.number, Blob{listing}}));
  // A file in pieces leaves only its head in model_files.
  const bool whole = file.size() <= largest_value_;
  RETURN_IF_ERROR(transaction_.Execute(
      "INSERT INTO model_files VALUES ($1, $2, $3)",
      {id.name, id.number, Blob{whole ? file : file.substr(0, kModelHeadBytes)}}));
  for (int64_t piece = 0; !whole && !file.empty(); ++piece) {
    const std::string_view bytes = file.substr(0, largest_value_ / 8);
    RETURN_IF_ERROR(transaction_.Execute("INSERT INTO model_pieces VALUES ($1, $2, $3, $4)",
                                         {id.name, id.number, piece, Blob{bytes}}));
    file.remove_prefix(bytes.size());
  }
  return absl::OkStatus();
}

absl::Status Catalog::Remove(const VersionId& id) {
  RETURN_IF_ERROR(transaction_.Execute("DELETE FROM versions WHERE name = $1 AND version = $2",
                                       {id.name, id.number}));
  RETURN_IF_ERROR(transaction_.Execute("DELETE FROM model_pieces WHERE name = $1 AND version = $2",
                                       {id.name, id.number}));
  RETURN_IF_ERROR(transaction_.Execute("DELETE FROM traffic WHERE name = $1 AND version = $2",
                                       {id.name, id.number}));
  RETURN_IF_ERROR(transaction_.Execute(
      "DELETE FROM shadow_counts WHERE name = $1 AND (version = $2 OR shadow = $2)",
      {id.name, id.number}));
  return transaction_.Execute("DELETE FROM model_files WHERE name = $1 AND version = $2",
                              {id.name, id.number});
}

absl::StatusOr<bool> Catalog::Has(const VersionId& id) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query("SELECT 1 FROM versions WHERE name = $1 AND version = $2",
                                      {id.name, id.number}));
  return !rows.empty();
}

absl::StatusOr<std::vector<int64_t>> Catalog::Numbers(const std::string& name) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction_.Query("SELECT version FROM versions WHERE name = $1 ORDER BY version", {name}));
  std::vector<int64_t> numbers;
  numbers.reserve(rows.size());
  for (const Row& row : rows) numbers.push_back(row[0].integer);
  return numbers;
}

absl::StatusOr<Field> Catalog::Select(const char* sql, const VersionId& id) {
  ASSIGN_OR_RETURN(Rows rows, transaction_.Query(sql, {id.name, id.number}));
  if (rows.empty()) return NotFound(id.name, fmt::format("version {}", id.number));
  return std::move(rows[0][0]);
}

absl::StatusOr<std::string> Catalog::File(const VersionId& id) {
  ASSIGN_OR_RETURN(Field stored,
                   Select("SELECT file FROM model_files WHERE name = $1 AND version = $2", id));
  if (stored.bytes.size() != kModelHeadBytes) return std::move(stored.bytes);
  ASSIGN_OR_RETURN(const size_t bytes, FileBytes(id));
  std::string file;
  file.reserve(bytes);
  for (int64_t piece = 0;; ++piece) {
    ASSIGN_OR_RETURN(const Rows rows,
                     transaction_.Query("SELECT bytes FROM model_pieces WHERE "
                                        "name = $1 AND version = $2 AND piece = $3",
                                        {id.name, id.number, piece}));
    if (rows.empty()) return file;
    file += rows[0][0].bytes;
  }
}

absl::StatusOr<size_t> Catalog::FileBytes(const VersionId& id) {
  ASSIGN_OR_RETURN(const Field bytes,
                   Select("SELECT COALESCE((SELECT sum(length(bytes)) FROM model_pieces "
                          "WHERE name = $1 AND version = $2), length(file)) "
                          "FROM model_files WHERE name = $1 AND version = $2",
                          id));
  return static_cast<size_t>(bytes.integer);
}

absl::StatusOr<std::string> Catalog::FileDigest(const VersionId& id) {
  static_assert(kModelHeadBytes == 44);
  ASSIGN_OR_RETURN(
      const Field head,
      Select("SELECT substr(file, 1, 44) FROM model_files WHERE name = $1 AND version = $2", id));
  return ModelFileDigest(head.bytes);
}

absl::StatusOr<std::vector<CatalogEntry>> Catalog::List(const std::string& name,
                                                        const VersionId& after, int64_t count) {
  ASSIGN_OR_RETURN(
      Rows rows,
      name.empty()
          ? transaction_.Query("SELECT name, version, listing FROM versions "
                               "WHERE (name, version) > ($1, $2) ORDER BY name, version LIMIT $3",
                               {after.name, after.number, count})
          : transaction_.Query("SELECT name, version, listing FROM versions "
                               "WHERE name = $1 AND version > $2 ORDER BY version LIMIT $3",
                               {name, after.number, count}));
  std::vector<CatalogEntry> entries;
  entries.reserve(rows.size());
  for (Row& row : rows) {
    entries.push_back({{std::move(row[0].bytes), row[1].integer}, std::move(row[2].bytes)});
  }
  return entries;
}

absl::StatusOr<std::optional<VersionId>> Catalog::MadeBy(const RequestKey& request) {
  if (request.id.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query("SELECT digest, name, version FROM requests WHERE id = $1",
                                      {request.StoredId()}));
  if (rows.empty()) return std::nullopt;
  VersionId made{rows[0][1].bytes, rows[0][2].integer};
  if (rows[0][0].bytes != request.digest) {
    return InvalidArgument(
        "request_id '{}' already made {}@{}, from another name, spec or data; use a new id",
        request.id, made.name, made.number);
  }
  ASSIGN_OR_RETURN(const bool exists, Has(made));
  if (exists) return made;
  return absl::FailedPreconditionError(
      fmt::format("request_id '{}' made {}@{}, which has been deleted; use a new id", request.id,
                  made.name, made.number));
}

absl::Status Catalog::NotFound(const std::string& name, std::string_view lacking) {
  ASSIGN_OR_RETURN(const Rows newest,
                   transaction_.Query("SELECT version FROM versions WHERE name = $1 "
                                      "ORDER BY version DESC LIMIT 1",
                                      {name}));
  if (newest.empty()) return NoSuchModel(name);
  return absl::NotFoundError(fmt::format("model '{0}' has no {1}; its newest version is {0}@{2}",
                                         name, lacking, newest[0][0].integer));
}

}  // namespace linserve::server
