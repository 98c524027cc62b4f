#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/model/model.h"
#include "server/codec/model_file.h"
#include "server/registry/catalog.h"
#include "server/resources/memory_budget.h"

namespace linserve::server {

// One stored version, in memory, with what is computed once for it.
struct Version {
  VersionId id;
  Model model;
  Provenance provenance;
  size_t bytes = 0;           // of its model file
  std::string digest;         // of that file, which tells it from every other model
  size_t dense_features = 0;  // those that cost time in every row, whatever its cells
  std::unique_ptr<MemoryBudget::Reservation> memory;
};

// Stays usable whatever happens to the registry afterwards.
using VersionPtr = std::shared_ptr<const Version>;

// The version keeps as much of `memory` as it will occupy, with what its first calls add to it.
absl::StatusOr<std::shared_ptr<Version>> MakeVersion(VersionId id, StoredModel stored,
                                                     std::string_view file,
                                                     MemoryBudget::Reservation& memory);

// The two steps of loading a version, of which only the first needs the store. Each sets `memory`
// to what it needs, and neither waits for any.
absl::StatusOr<std::string> ReadVersion(Transaction& transaction, const VersionId& id,
                                        MemoryBudget::Reservation& memory);
absl::StatusOr<VersionPtr> DecodeVersion(const VersionId& id, std::string_view file,
                                         MemoryBudget::Reservation& memory);

// Why a version did not load, for metrics: "newer", "damaged" or "memory". Empty if the fault is
// the store's and not the version's.
std::string_view UnloadableReason(const absl::Status& status);

}  // namespace linserve::server
