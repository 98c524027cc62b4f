#include "server/registry/sqlite_space.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <system_error>

namespace linserve::server {
namespace {

// Freeing a page changes 5 bytes of the pointer map and 4 of the free list: 1/455 of 4,096.
constexpr uintmax_t kBytesForASpareByte = 256;
constexpr uintmax_t kLeastSpareBytes = 256 << 10;

uintmax_t SizeOrZero(const std::filesystem::path& file) {
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(file, error);
  return error ? 0 : bytes;
}

}  // namespace

void SqliteSpace::SetAside() {
  const uintmax_t stored = SizeOrZero(database_) + SizeOrZero(database_.string() + "-wal");
  const uintmax_t wanted = kLeastSpareBytes + stored / kBytesForASpareByte;
  if (SizeOrZero(spare_) >= wanted) return;
  const int file = open(spare_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  posix_fallocate(file, 0, static_cast<off_t>(wanted));
  close(file);
}

absl::Status SqliteSpace::DeleteOnFullDisk(const Store::Work& work) {
  std::error_code ignored;
  std::filesystem::remove(spare_, ignored);
  // Zeroing the freed pages, or moving others into them, would log as much as is deleted.
  ASSIGN_OR_RETURN(const Rows zeroing, writer_.Query("PRAGMA secure_delete", {}));
  absl::Status status =
      writer_.Script("PRAGMA secure_delete = 0; PRAGMA auto_vacuum = INCREMENTAL");
  if (status.ok()) status = writer_.Transact("BEGIN IMMEDIATE", work);
  if (status.ok()) Shrink();
  const std::string restore = fmt::format("PRAGMA secure_delete = {}; PRAGMA auto_vacuum = FULL",
                                          zeroing.at(0).at(0).integer);
  writer_.Script(restore.c_str()).IgnoreError();
  SetAside();
  return status;
}

// Each step makes room for a larger one.
void SqliteSpace::Shrink() {
  for (int64_t step = INT32_MAX; step > 0;) {
    writer_.Script("PRAGMA wal_checkpoint(TRUNCATE)").IgnoreError();
    const absl::StatusOr<Rows> free = writer_.Query("PRAGMA freelist_count", {});
    if (!free.ok() || free->at(0).at(0).integer == 0) return;
    step = std::min(step, free->at(0).at(0).integer);
    const std::string vacuum = fmt::format("PRAGMA incremental_vacuum({})", step);
    step = writer_.Script(vacuum.c_str()).ok() ? 2 * step : step / 2;
  }
}

}  // namespace linserve::server
