#include "core/linalg/parallel.h"

#include <algorithm>
#include <bit>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>

namespace linserve {

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count == 1) return body(0);
  tbb::parallel_for(size_t{0}, count, body);
}

void ParallelFor(size_t count, const Watch& watch, absl::FunctionRef<void(size_t)> body) {
  ParallelFor(count, [&](size_t i) {
    if (!watch.Cancelled()) body(i);
  });
}

// A thread that waits for help with a loop inside one call may start another call meanwhile.
double CallsAtOnce(double count, double loops) {
  return std::min(count, (2.0 * tbb::this_task_arena::max_concurrency() - 1) / loops);
}

// Each thread holds the sum that it works on, and a finished one at each level of its subtree.
double SumsAtOnce(size_t parts) {
  const size_t threads = tbb::this_task_arena::max_concurrency();
  const size_t levels = std::bit_width((parts + threads - 1) / threads);
  return static_cast<double>(std::min(parts, threads * levels));
}

void ParallelInvoke(absl::FunctionRef<void()> first, absl::FunctionRef<void()> second) {
  tbb::parallel_invoke(first, second);
}

size_t PartCount(double work, double sum_size) {
  // A part must outweigh both waking a thread and clearing and merging its sum.
  const double least_work = std::max(2e5, 100 * sum_size);
  return std::bit_floor(static_cast<size_t>(std::clamp(work / least_work, 1.0, 64.0)));
}

}  // namespace linserve
