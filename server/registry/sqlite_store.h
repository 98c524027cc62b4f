#pragma once

#include <filesystem>
#include <memory>

#include "server/registry/store.h"

namespace linserve::server {

// Opens the registry in a folder, making both if need be. The folder stays locked against other
// servers while the store lives.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& folder);

// An empty registry that touches no disk, and ends with the process.
absl::StatusOr<std::unique_ptr<Store>> OpenMemoryStore();

bool HoldsSqliteStore(const std::filesystem::path& folder);

// Writes a snapshot of a folder's registry, which a server may be using, to a new file.
absl::Status BackUpSqliteStore(const std::filesystem::path& folder,
                               const std::filesystem::path& file);

}  // namespace linserve::server
