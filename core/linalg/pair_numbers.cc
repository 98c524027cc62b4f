#include "core/linalg/pair_numbers.h"

#include <algorithm>
#include <numeric>

#include "core/linalg/parallel.h"

namespace linserve {

// A counting sort by the first number, and then a sort of each short run by the second.
std::vector<uint32_t> NumberPairs(std::span<const uint32_t> first,
                                  std::span<const uint32_t> second) {
  if (first.empty()) return {};
  const size_t runs = size_t{std::ranges::max(first)} + 1;
  std::vector<uint32_t> starts(runs + 1);
  for (const uint32_t run : first) ++starts[run];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint64_t> keys(first.size());  // the second number, above the position
  for (size_t i = first.size(); i-- > 0;) keys[--starts[first[i]]] = uint64_t{second[i]} << 32 | i;
  const size_t parts = PartCount(10.0 * keys.size(), 0);
  ParallelFor(parts, [&](size_t part) {
    for (size_t run = part * runs / parts; run < (part + 1) * runs / parts; ++run)
      std::sort(keys.begin() + starts[run], keys.begin() + starts[run + 1]);
  });
  std::vector<uint32_t> numbers(first.size());
  uint32_t count = 0;
  for (size_t run = 0; run < runs; ++run) {
    for (size_t at = starts[run]; at < starts[run + 1]; ++at) {
      count += at == starts[run] || keys[at] >> 32 != keys[at - 1] >> 32;
      numbers[static_cast<uint32_t>(keys[at])] = count - 1;
    }
  }
  return numbers;
}

}  // namespace linserve
