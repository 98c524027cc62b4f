#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/base/status.h"
#include "core/data/time_zone.h"

namespace linserve {

using ZonesByName = std::map<std::string, TimeZone, std::less<>>;

// Every zone of this machine's IANA database, in $TZDIR or /usr/share/zoneinfo, with its changes
// from 1900 to 2100. It is read once. Only training needs it.
const absl::StatusOr<ZonesByName>& ZoneDatabase();

}  // namespace linserve
