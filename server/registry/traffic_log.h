#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/registry/catalog.h"
#include "server/registry/store.h"

namespace linserve::server {

// The counts of traffic that server processes have saved, within a transaction. Each process writes
// only its own rows, and writes them whole, so saving twice does no harm. Times are in seconds.
class TrafficLog {
 public:
  struct Entry {
    int64_t replica = 0;
    int64_t start = 0;
  };

  explicit TrafficLog(Transaction& transaction) : transaction_(transaction) {}

  absl::Status Put(const VersionId& id, const Entry& entry, int64_t finish,
                   std::string_view counts);
  // Deletes every version's windows that had finished by then.
  absl::Status Expire(int64_t time);
  // The version's windows that had not.
  absl::StatusOr<std::vector<Entry>> Since(const VersionId& id, int64_t time);
  // The versions that have such windows.
  absl::StatusOr<std::vector<VersionId>> VersionsSince(int64_t time);
  absl::StatusOr<std::string> Counts(const VersionId& id, const Entry& entry);

 private:
  Transaction& transaction_;
};

}  // namespace linserve::server
