#pragma once

#include <string_view>

#include "core/revise/overrides.h"

namespace linserve::server {

// Reads the CSV that `linserve show --effects` prints, as a spreadsheet may have saved it. No bytes
// give no rows.
absl::StatusOr<EffectFile> ReadEffectsFile(std::string_view bytes, size_t max_rows);

}  // namespace linserve::server
