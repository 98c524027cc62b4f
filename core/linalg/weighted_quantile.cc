#include "core/linalg/weighted_quantile.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace linserve {

// Quickselect: each round keeps the half of the entries that holds the answer.
double WeightedQuantile(const Vector& values, const Vector& weights, double level) {
  std::vector<std::pair<double, double>> entries(values.size());
  for (Index i = 0; i < values.size(); ++i) entries[i] = {values[i], weights[i]};
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  const long double rounding = 1e-14 * total;
  long double wanted = level * total;
  auto first = entries.begin();
  for (auto last = entries.end(); last - first > 1;) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last);
    long double below = 0;
    for (auto entry = first; entry != middle; ++entry) below += entry->second;
    if (std::abs(below - wanted) <= rounding) {
      return std::midpoint(std::max_element(first, middle)->first, middle->first);
    }
    if (below > wanted) {
      last = middle;
    } else {
      wanted -= below;
      first = middle;
    }
  }
  return first->first;
}

}  // namespace linserve
