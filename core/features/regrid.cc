#include "core/features/regrid.h"

#include <cmath>
#include <numeric>

namespace linserve {

std::vector<AxisPosition> SlotsOn(const Axis& axis, const Axis& other) {
  std::vector<AxisPosition> positions(other.value_slots() + 1);
  if (axis.kind == AxisKind::kLevels) {
    std::vector<int32_t> codes(positions.size(), -1);
    for (int32_t level = 0; std::cmp_less(level, other.levels.size()); ++level)
      codes[other.SlotOfLevel(level)] = level;
    axis.Locate(Strings{other.levels.entries(), std::move(codes)}, 0, positions);
  } else {
    std::vector<double> numbers = other.points;
    if (other.kind == AxisKind::kBins) numbers.insert(numbers.begin(), -HUGE_VAL);
    numbers.push_back(std::nan(""));
    axis.Locate(Numbers{std::move(numbers)}, 0, positions);
  }
  positions.resize(other.slots());
  return positions;
}

Matrix Regridded(const Matrix& values, std::span<const Axis> axes, size_t a, const Axis& other) {
  const std::vector<AxisPosition> positions = SlotsOn(axes[a], other);
  const auto slots = static_cast<Index>(axes[a].slots());
  Index stride = 1;
  for (const Axis& later : axes.subspan(a + 1)) stride *= static_cast<Index>(later.slots());
  const Index blocks = values.rows() / slots / stride;
  Matrix result = Matrix::Zero(blocks * std::ssize(positions) * stride, values.cols());
  for (Index i = 0; i < blocks * std::ssize(positions); ++i) {
    const auto [slot, share] = positions[i % std::ssize(positions)];
    if (slot < 0) continue;
    const Index first = (i / std::ssize(positions) * slots + slot) * stride;
    auto own = result.middleRows(i * stride, stride);
    own = values.middleRows(first, stride);
    if (share > 0) own += share * (values.middleRows(first + stride, stride) - own);
  }
  return result;
}

}  // namespace linserve
