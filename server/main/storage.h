#pragma once

#include <memory>
#include <string>

#include "server/main/settings.h"
#include "server/registry/store.h"

namespace linserve::server {

// The database of --store, or else the folder of --data-dir.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const Settings& settings);
// For the log: the folder, or the kind of database.
std::string StoreName(const Settings& settings);

// The jobs of --backup and --copy-to-store.
absl::Status BackUp(const Settings& settings);
absl::Status CopyToStore(const Settings& settings);

}  // namespace linserve::server
