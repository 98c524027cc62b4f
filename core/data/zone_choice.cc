#include "core/data/zone_choice.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <string_view>
#include <vector>

#include "core/data/spelling.h"
#include "core/data/zone_database.h"

namespace linserve {
namespace {

// For each offset that a column has, in minutes: the distinct instants written with it, rising.
using InstantsByOffset = std::map<int32_t, std::vector<int64_t>>;

InstantsByOffset GroupByOffset(const Integers& times, std::span<const double> weights) {
  InstantsByOffset groups;
  for (size_t row = 0; row < times.offsets.size(); ++row) {
    const bool missing = !times.missing.empty() && times.missing[row] != 0;
    if (missing || weights[row] == 0 || times.offsets[row] == kNoOffset) continue;
    groups[times.offsets[row]].push_back(times.values[row]);
  }
  for (auto& [offset, instants] : groups) {
    std::ranges::sort(instants);
    instants.erase(std::unique(instants.begin(), instants.end()), instants.end());
  }
  return groups;
}

// How many of the instants were written with the offset that the zone had then.
size_t CountAgreeing(const TimeZone& zone, const InstantsByOffset& groups) {
  size_t count = 0;
  for (size_t i = 0; i < zone.offsets.size(); ++i) {
    const auto group = groups.find(zone.offsets[i] / 60);
    if (group == groups.end()) continue;
    const std::vector<int64_t>& instants = group->second;
    const auto at_change = [&](size_t change) {
      return std::ranges::lower_bound(instants, zone.changes[change] * 1'000'000);
    };
    count += (i == zone.changes.size() ? instants.end() : at_change(i)) -
             (i == 0 ? instants.begin() : at_change(i - 1));
  }
  return count;
}

TimeZone FixedZone(int32_t minutes) {
  return {.name = minutes == 0 ? "UTC" : "UTC" + OffsetText(minutes), .offsets = {minutes * 60}};
}

// The zones to try, the likeliest first. A winter of -05:00 is more often New York than Bogota, but
// a summer of +03:00 is more often Moscow or Riyadh than Athens.
std::vector<TimeZone> CandidateZones(const ZonesByName& zones, const InstantsByOffset& groups) {
  std::vector<TimeZone> candidates = {FixedZone(0)};
  const auto add = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (const auto zone = zones.find(name); zone != zones.end()) {
        candidates.push_back(zone->second);
      }
    }
  };
  add({"America/New_York", "America/Chicago", "America/Los_Angeles", "America/Denver",
       "Europe/London", "Europe/Berlin", "Australia/Sydney", "Pacific/Auckland"});
  for (const auto& [offset, instants] : groups) candidates.push_back(FixedZone(offset));
  // These go before the small zones that share their rules, or once did.
  add({"Europe/Athens", "Europe/Moscow", "Europe/Istanbul", "Asia/Jerusalem", "Africa/Cairo",
       "America/Mexico_City", "America/Sao_Paulo", "America/Santiago", "America/Halifax",
       "America/Anchorage", "Australia/Adelaide"});
  for (const auto& [name, zone] : zones) candidates.push_back(zone);
  return candidates;
}

// Whether two zones' clocks differ on more than a week of the year after an instant. Havana's and
// New York's differ for an hour on two nights, which is not worth a warning.
bool DifferSoonAfter(const TimeZone& a, const TimeZone& b, int64_t instant) {
  constexpr int64_t kDay = 86'400'000'000;
  const int64_t first = std::min(instant, std::numeric_limits<int64_t>::max() - 365 * kDay);
  int days = 0;
  for (int64_t day = 0; day < 365; ++day) {
    days += a.OffsetAt(first + day * kDay) != b.OffsetAt(first + day * kDay);
  }
  return days > 7;
}

ZoneChoice ChoiceOfZone(const TimeZone& zone) {
  if (zone.changes.empty() && zone.offsets[0] == 0) return {};
  return {.zone = std::make_shared<const TimeZone>(zone), .zoning = Zoning::kOffset};
}

ZoneChoice MatchOffsets(const std::string& column, const InstantsByOffset& groups,
                        const ZonesByName& zones) {
  size_t total = 0;
  int64_t last = std::numeric_limits<int64_t>::min();
  for (const auto& [offset, instants] : groups) {
    total += instants.size();
    last = std::max(last, instants.back());
  }
  const std::vector<TimeZone> candidates = CandidateZones(zones, groups);
  std::vector<size_t> counts;
  counts.reserve(candidates.size());
  for (const TimeZone& zone : candidates) counts.push_back(CountAgreeing(zone, groups));
  const size_t best = std::ranges::max_element(counts) - counts.begin();
  const TimeZone& zone = candidates[best];

  ZoneChoice choice = ChoiceOfZone(zone);
  const auto doubt = [&](const std::string& cause) {
    choice.doubt = {.reason = WarningReason::kTimeZone,
                    .message = fmt::format("the offsets of column {} {}; its calendar follows {}",
                                           Quoted(column), cause, zone.name),
                    .columns = {column},
                    .remedies = {{"name the zone", "inputs.time_zone", zone.name}}};
  };
  if (counts[best] < total) {
    doubt(fmt::format("are of several zones, and at most {} of its {} times fit one", counts[best],
                      total));
  }
  for (size_t i = best + 1; i < candidates.size() && !choice.doubt; ++i) {
    if (counts[i] < total || !DifferSoonAfter(zone, candidates[i], last)) continue;
    doubt(fmt::format("fit both {} and {}, whose clocks differ on later dates", zone.name,
                      candidates[i].name));
  }
  return choice;
}

absl::StatusOr<ZoneChoice> ChooseNamedZone(const std::string& column, const std::string& name) {
  if (name == "UTC" || name == "Etc/UTC") return ZoneChoice{};
  const absl::StatusOr<ZonesByName>& zones = ZoneDatabase();
  RETURN_IF_ERROR(zones.status());
  if (const auto zone = zones->find(name); zone != zones->end()) return ChoiceOfZone(zone->second);
  return Refusal(FaultReason::kSpec, "the zone {} of column {} is not in the server's database",
                 Quoted(name), Quoted(column))
      .In(column)
      .Try("name it as the IANA does", "inputs.time_zone", "America/New_York");
}

}  // namespace

absl::StatusOr<ZoneChoice> ChooseZone(const std::string& column, const Integers& times,
                                      std::span<const double> weights,
                                      const std::string& declared) {
  const std::string& name = declared.empty() ? times.zone_name : declared;
  if (!name.empty()) return ChooseNamedZone(column, name);
  const InstantsByOffset groups = GroupByOffset(times, weights);
  if (groups.size() == groups.count(0)) return ZoneChoice{.zoning = times.zoning};
  const absl::StatusOr<ZonesByName>& zones = ZoneDatabase();
  RETURN_IF_ERROR(zones.status());
  return MatchOffsets(column, groups, *zones);
}

}  // namespace linserve
