#pragma once

#include "core/base/status.h"
#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/features/feature_spec.h"

namespace linserve {

// Checks derived columns and maps against the schema that was read from `table`, gives every map
// its columns, and fills in the defaults.
absl::Status ResolveFeatures(const Table& table, const Schema& schema, FeatureSpec& spec);

}  // namespace linserve
