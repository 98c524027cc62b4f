#include "server/registry/traffic_log.h"

#include <utility>

namespace linserve::server {

absl::Status TrafficLog::Put(const VersionId& id, const Entry& entry, int64_t finish,
                             std::string_view counts) {
  return transaction_.Execute(
      "INSERT INTO traffic VALUES ($1, $2, $3, $4, $5, $6) "
      "ON CONFLICT (name, version, replica, start) DO UPDATE SET counts = excluded.counts",
      {id.name, id.number, entry.replica, entry.start, finish, Blob{counts}});
}

absl::Status TrafficLog::Expire(int64_t time) {
  return transaction_.Execute("DELETE FROM traffic WHERE finish <= $1", {time});
}

absl::StatusOr<std::vector<TrafficLog::Entry>> TrafficLog::Since(const VersionId& id,
                                                                 int64_t time) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query("SELECT replica, start FROM traffic WHERE name = $1 AND "
                                      "version = $2 AND finish > $3 ORDER BY replica, start",
                                      {id.name, id.number, time}));
  std::vector<Entry> entries;
  entries.reserve(rows.size());
  for (const Row& row : rows) entries.push_back({row[0].integer, row[1].integer});
  return entries;
}

absl::StatusOr<std::vector<VersionId>> TrafficLog::VersionsSince(int64_t time) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction_.Query("SELECT DISTINCT name, version FROM traffic WHERE finish > $1", {time}));
  std::vector<VersionId> ids;
  ids.reserve(rows.size());
  for (const Row& row : rows) ids.push_back({row[0].bytes, row[1].integer});
  return ids;
}

absl::StatusOr<std::string> TrafficLog::Counts(const VersionId& id, const Entry& entry) {
  ASSIGN_OR_RETURN(Rows rows, transaction_.Query("SELECT counts FROM traffic WHERE name = $1 AND "
                                                 "version = $2 AND replica = $3 AND start = $4",
                                                 {id.name, id.number, entry.replica, entry.start}));
  return rows.empty() ? std::string() : std::move(rows[0][0].bytes);
}

}  // namespace linserve::server
