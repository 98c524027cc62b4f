#pragma once

#include <cstddef>

#include <absl/functional/function_ref.h>

#include "core/linalg/watch.h"

namespace linserve {

// Calls body(i) for each i below `count`, on the threads of the current oneTBB arena.
void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

// The same, but once `watch` is cancelled it skips the calls that are left.
void ParallelFor(size_t count, const Watch& watch, absl::FunctionRef<void(size_t)> body);

// How many of `count` such calls may be under way together, each with memory of its own. Where
// `loops` such loops run at once, they share the threads, and this is the mean for one of them.
double CallsAtOnce(double count, double loops = 1);
// How many sums ParallelSum may hold together.
double SumsAtOnce(size_t parts);

// Runs both, perhaps at the same time.
void ParallelInvoke(absl::FunctionRef<void()> first, absl::FunctionRef<void()> second);

// How many parts to cut `work` multiplications into, if each part has its own sum of `sum_size`
// numbers. It is a power of two and never depends on the number of threads.
size_t PartCount(double work, double sum_size);

// Cuts [begin, end) into `parts`, maps each to a sum with map(begin, end), and merges the sums with
// merge(left, right) in a tree of fixed shape. So the result does not depend on the threads.
template <typename Sum, typename Map, typename Merge>
Sum ParallelSum(size_t begin, size_t end, size_t parts, const Map& map, const Merge& merge) {
  constexpr size_t kAlignment = 32;  // keeps whole vectors in every part but the last
  const size_t half = (end - begin) / 2 / kAlignment * kAlignment;
  if (parts < 2 || half == 0) return map(begin, end);
  Sum left;
  Sum right;
  ParallelInvoke([&] { left = ParallelSum<Sum>(begin, begin + half, parts / 2, map, merge); },
                 [&] { right = ParallelSum<Sum>(begin + half, end, parts / 2, map, merge); });
  merge(left, right);
  return left;
}

}  // namespace linserve
