#include "core/data/zone_database.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <absl/time/time.h>

namespace linserve {
namespace {

TimeZone TabulateZone(const std::string& name, const absl::TimeZone& rules) {
  absl::Time time = absl::FromCivil(absl::CivilYear(1900), absl::UTCTimeZone());
  TimeZone zone{.name = name, .offsets = {rules.At(time).offset}};
  absl::TimeZone::CivilTransition next;
  while (rules.NextTransition(time, &next) && next.to.year() <= 2100) {
    time = absl::FromCivil(next.from, absl::FixedTimeZone(zone.offsets.back()));
    if (next.to == next.from) continue;  // only the abbreviation changes
    zone.changes.push_back(absl::ToUnixSeconds(time));
    zone.offsets.push_back(rules.At(time).offset);
  }
  return zone;
}

// The file tzdata.zi has a line "Z NAME ..." for each zone, and "L NAME ALIAS" for each other name,
// such as US/Eastern. Some systems have no file of its own for such an alias.
absl::StatusOr<ZonesByName> ReadZones() {
  const char* folder = std::getenv("TZDIR");
  const std::string path =
      fmt::format("{}/tzdata.zi", folder != nullptr && *folder ? folder : "/usr/share/zoneinfo");
  std::ifstream file(path);
  ZonesByName zones;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("Z ") && !line.starts_with("L ")) continue;
    std::string source;
    std::string alias;
    std::istringstream(line.substr(2)) >> source >> alias;
    const std::string& name = line.starts_with('L') ? alias : source;
    if (absl::TimeZone rules; absl::LoadTimeZone(source, &rules)) {
      zones[name] = TabulateZone(name, rules);
    }
  }
  if (!zones.empty()) return zones;
  return absl::FailedPreconditionError(fmt::format(
      "training on times with a zone needs the database {}; install tzdata where the server runs",
      path));
}

}  // namespace

const absl::StatusOr<ZonesByName>& ZoneDatabase() {
  static const auto* const kZones = new absl::StatusOr<ZonesByName>(ReadZones());
  return *kZones;
}

}  // namespace linserve
