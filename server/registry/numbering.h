#pragma once

#include <cstdint>
#include <string_view>

#include "server/registry/store.h"

namespace linserve::server {

// Keeps a version's number from being given out twice, within a transaction. A registry that was
// restored or copied cannot know which numbers were given out after the copy was made. So it
// records which copy of the database it is, and when that changes it goes on from the clock's
// milliseconds since 1970. No earlier copy got that far, since storing a version takes longer.
class Numbering {
 public:
  explicit Numbering(Transaction& transaction) : transaction_(transaction) {}

  // The least number that a new version may have.
  absl::StatusOr<int64_t> Floor();
  // Records a floor for this copy of the database.
  absl::Status SetFloor(int64_t floor);
  // Makes the database count as restored, wherever it is put.
  absl::Status MarkAsBackup();

 private:
  absl::Status Record(std::string_view incarnation, int64_t floor);

  Transaction& transaction_;
};

}  // namespace linserve::server
