#include "server/registry/numbering.h"

#include <algorithm>
#include <string>

#include <absl/time/clock.h>

namespace linserve::server {

absl::StatusOr<int64_t> Numbering::Floor() {
  ASSIGN_OR_RETURN(const std::string incarnation, transaction_.Incarnation());
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query("SELECT incarnation, least_version FROM numbering", {}));
  if (rows.empty()) return 1;
  const int64_t floor = rows[0][1].integer;
  return rows[0][0].bytes == incarnation ? floor : std::max(floor, absl::ToUnixMillis(absl::Now()));
}

absl::Status Numbering::SetFloor(int64_t floor) {
  ASSIGN_OR_RETURN(const std::string incarnation, transaction_.Incarnation());
  return Record(incarnation, floor);
}

absl::Status Numbering::MarkAsBackup() { return Record("backup", 1); }

absl::Status Numbering::Record(std::string_view incarnation, int64_t floor) {
  return transaction_.Execute(
      "INSERT INTO numbering VALUES (1, $1, $2) "
      "ON CONFLICT (id) DO UPDATE SET incarnation = $1, least_version = $2",
      {incarnation, floor});
}

}  // namespace linserve::server
