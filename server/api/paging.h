#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/base/status.h"
#include "server/api/call.h"

namespace linserve::server {

// Where a list goes on: a name and, where the list has them, a version and a position.
struct PageToken {
  // Empty text is the start of the list.
  static absl::StatusOr<PageToken> Parse(const std::string& text);
  // The same, for a list that stays within one model.
  static absl::StatusOr<PageToken> Parse(const std::string& text, const std::string& name);
  std::string ToString() const;

  std::string name;
  int64_t version = 0;
  int64_t position = 0;
};

// The tag and length around an entry of a reply.
inline constexpr size_t kEntryFraming = 6;

// A named entry of a reply, as it is built, in the message and in its bytes.
inline Effort EffortOfEntries(size_t count) {
  return {1e-6 * static_cast<double>(count), 400 * count};
}

inline size_t PageSize(uint32_t asked, size_t most) {
  return asked == 0 ? most : std::min<size_t>(asked, most);
}

}  // namespace linserve::server
