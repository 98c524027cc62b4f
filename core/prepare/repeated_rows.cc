#include "core/prepare/repeated_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/data/take_rows.h"

namespace linserve {

double RepeatCountedRows(TrainingData& data) {
  constexpr double kMaxCopies = 100'000;
  constexpr double kMaxBytes = 32e6;
  // Groups and times keep the copies of a row in one fold anyway.
  if (data.spec.inference.weights_are != WeightMeaning::kFrequency || !data.groups.empty() ||
      !data.times.empty())
    return 0;
  double row_bytes = 32;
  for (const InputColumn& input : data.schema)
    row_bytes += 12 * static_cast<double>(std::max<size_t>(input.width, 1));
  const double room = std::min(kMaxCopies, kMaxBytes / row_bytes);
  const size_t given = data.inputs.rows();
  if (room < static_cast<double>(given)) return 0;

  Vector& weights = data.responses.weights;
  const double weight_of_copy = std::max(1.0, weights.sum() / room);
  std::vector<uint32_t> rows(given);
  std::iota(rows.begin(), rows.end(), 0);
  for (const uint32_t row : data.active) {
    const double copies = std::max(1.0, std::floor(weights[row] / weight_of_copy));
    weights[row] /= copies;
    rows.insert(rows.end(), static_cast<size_t>(copies) - 1, row);
  }
  if (rows.size() == given) return 0;
  for (auto copy = static_cast<uint32_t>(given); copy < rows.size(); ++copy) {
    data.active.push_back(copy);
    if (std::ranges::binary_search(data.wild_rows, rows[copy])) data.wild_rows.push_back(copy);
  }
  data.inputs = TakeRows(data.inputs, rows);
  data.responses = data.responses.Rows(rows);
  return row_bytes * static_cast<double>(rows.size());
}

}  // namespace linserve
