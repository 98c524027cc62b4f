#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>

namespace linserve {

// Whether an array holds neither NaN nor infinity. Only those survive multiplication by zero, and
// the compiler turns the lanes into vector instructions.
template <typename Array>
bool AllFinite(const Array& array) {
  const auto* values = std::data(array);
  const auto size = static_cast<size_t>(std::size(array));
  std::array<std::remove_cvref_t<decltype(*values)>, 8> lanes{};
  size_t i = 0;
  for (; i + lanes.size() <= size; i += lanes.size()) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < 8; ++lane) lanes[lane] += values[i + lane] * 0;
  }
  auto sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
             ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  for (; i < size; ++i) sum += values[i] * 0;
  return sum == 0;
}

}  // namespace linserve
