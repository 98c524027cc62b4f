#pragma once

#include <cstdint>

#include "server/registry/store.h"

namespace linserve::server {

// Copies a whole registry, in one transaction, into a store that has never held a model. Returns
// the number of versions.
absl::StatusOr<int64_t> CopyStore(Store& from, Store& to);

}  // namespace linserve::server
