#pragma once

#include <filesystem>
#include <vector>

#include "core/base/limits.h"
#include "server/api/methods.h"
#include "server/registry/registry.h"

namespace linserve::server {

// Adds each NAME.model and NAME.json in a folder to an empty registry, as version 1 of NAME. Fails
// unless there is one, and all are sound.
absl::Status LoadModelFolder(const std::filesystem::path& folder, const Limits& limits,
                             Registry& registry);

// Makes every call that trains, or changes the registry, refuse at once.
void MakeReadOnly(std::vector<Method>& methods);

}  // namespace linserve::server
