#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/model/model.h"
#include "server/codec/model_codec.h"
#include "server/registry/catalog.h"

namespace linserve::server {

// One stored version, in memory.
struct Version {
  VersionId id;
  Model model;
  Provenance provenance;
  size_t bytes = 0;  // of its model file
};

// Stays usable whatever happens to the registry afterwards.
using VersionPtr = std::shared_ptr<const Version>;

absl::StatusOr<VersionPtr> DecodeVersion(const VersionId& id, std::string_view file);

}  // namespace linserve::server
