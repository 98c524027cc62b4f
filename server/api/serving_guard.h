#pragma once

#include <string>
#include <vector>

#include "core/model/model.h"
#include "server/registry/registry.h"

namespace linserve::server {

// The aliases that training must leave where they are, because the new model has not shown that it
// beats a constant and the version that they serve did.
struct HeldAliases {
  std::vector<std::string> aliases;
  Warning warning;
};

// `repeat` is whether the model repeats an earlier version's spec, as a scheduled job's does.
HeldAliases HoldAliases(Registry& registry, const Publication& publication, const Model& model,
                        bool repeat);

}  // namespace linserve::server
