#include "core/data/time_zone.h"

#include <algorithm>
#include <cstddef>

namespace linserve {
namespace {

constexpr int64_t kMicrosInSecond = 1'000'000;

// A time so far off that it would overflow stays as it is.
int64_t ShiftedTime(int64_t time, int64_t seconds) {
  int64_t shifted = 0;
  return __builtin_add_overflow(time, seconds * kMicrosInSecond, &shifted) ? time : shifted;
}

// The first local time, in seconds, that is read with the offset from after change i.
int64_t LocalChange(const TimeZone& zone, size_t i) {
  return zone.changes[i] + std::max(zone.offsets[i], zone.offsets[i + 1]);
}

}  // namespace

int32_t TimeZone::OffsetAt(int64_t instant) const {
  const auto passed = [&](int64_t change) { return change * kMicrosInSecond <= instant; };
  return offsets[std::ranges::partition_point(changes, passed) - changes.begin()];
}

int64_t TimeZone::ToLocal(int64_t instant) const { return ShiftedTime(instant, OffsetAt(instant)); }

int64_t TimeZone::FromLocal(int64_t local) const {
  const auto passed = [&](const int64_t& change) {
    return LocalChange(*this, &change - changes.data()) * kMicrosInSecond <= local;
  };
  return ShiftedTime(local,
                     -offsets[std::ranges::partition_point(changes, passed) - changes.begin()]);
}

bool TimeZone::IsSound() const {
  constexpr size_t kLongestName = 64;
  constexpr size_t kMaxChanges = 2000;  // two centuries of London's clocks have about 370
  constexpr int64_t kFarthestChange = 100'000'000'000;  // about 3,000 years
  constexpr int32_t kDay = 86'400;
  if (name.empty() || name.size() > kLongestName || changes.size() > kMaxChanges ||
      offsets.size() != changes.size() + 1 ||
      std::ranges::any_of(offsets, [](int32_t x) { return x <= -kDay || x >= kDay; })) {
    return false;
  }
  for (size_t i = 0; i < changes.size(); ++i) {
    if (changes[i] < -kFarthestChange || changes[i] > kFarthestChange) return false;
    if (i == 0) continue;
    if (changes[i] <= changes[i - 1] || LocalChange(*this, i) <= LocalChange(*this, i - 1)) {
      return false;
    }
  }
  return true;
}

}  // namespace linserve
