#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "server/registry/catalog.h"
#include "server/registry/store.h"

namespace linserve::server {

// A version that serves, and one that scores the same rows.
struct ShadowPair {
  VersionId served;
  int64_t shadow = 0;

  auto operator<=>(const ShadowPair&) const = default;
};

// How the two differ, as in the API's ShadowReport.
struct ShadowCounts {
  int64_t scored = 0;
  int64_t disagreements = 0;
  double distances = 0;  // their sum
  double farthest = 0;
  int64_t skipped = 0;
  int64_t failed = 0;

  void Add(const ShadowCounts& more);
};

// Every server adds to the same counts. They go with either version.
absl::Status AddShadowCounts(Transaction& transaction, const ShadowPair& pair, ShadowCounts counts);
absl::StatusOr<ShadowCounts> ReadShadowCounts(Transaction& transaction, const ShadowPair& pair);
// The names of the models that have such counts.
absl::StatusOr<std::vector<std::string>> ShadowedModels(Transaction& transaction);

}  // namespace linserve::server
