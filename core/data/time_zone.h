#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace linserve {

// A zone's offsets from UTC over time. A model holds its own copy, so its predictions depend on no
// machine's database of zones.
struct TimeZone {
  std::string name;
  std::vector<int64_t> changes;  // seconds since 1970, rising
  std::vector<int32_t> offsets;  // seconds ahead of UTC: before the first change, and from each on

  // Times below are microseconds since 1970.
  int32_t OffsetAt(int64_t instant) const;
  // What the zone's clocks show at an instant.
  int64_t ToLocal(int64_t instant) const;
  // The reverse. A time that the clocks repeat or skip takes the offset from before the change.
  int64_t FromLocal(int64_t local) const;

  // Whether a zone from outside is sized, sorted and bounded as the functions above need.
  bool IsSound() const;
};

}  // namespace linserve
