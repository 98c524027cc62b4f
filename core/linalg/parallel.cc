#include "core/linalg/parallel.h"

#include <algorithm>
#include <bit>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>

namespace linserve {

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count == 1) return body(0);
  tbb::parallel_for(size_t{0}, count, body);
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
