#include "core/linalg/level_kernels.h"

#include <algorithm>
#include <array>

namespace linserve::kernels {
namespace {

// Some categories, which are read side by side. A common level's sum would otherwise make each
// addition wait for the last.
template <size_t kCount, typename T>
struct LevelGroup {
  LevelGroup(const DesignMatrix::Placed<CategoricalBlock>* blocks, std::span<const uint32_t> rows,
             T* numbers, size_t step) {
    constexpr size_t kNumbersInCache = 1 << 16;
    constexpr size_t kCodesInLine = 16;
    for (size_t b = 0; b < kCount; ++b) {
      codes[b] = blocks[b].codes.data();
      firsts[b] = numbers + blocks[b].first * step;
      // The processor overlaps few of these misses by itself.
      for (size_t i = 0; blocks[b].width * step > kNumbersInCache && i < rows.size(); ++i)
        __builtin_prefetch(firsts[b] + std::max(codes[b][rows[i]], 0) * step, 0, 2);
      for (size_t i = 0; i < rows.size(); i += kCodesInLine)
        __builtin_prefetch(codes[b] + rows[i] + rows.size(), 0, 2);  // for the next tile
    }
  }

  std::array<const int32_t*, kCount> codes;
  std::array<T*, kCount> firsts;
};

// Calls use(group) for groups of four, two and one.
template <typename T, typename Use>
void ForLevelGroups(const DesignMatrix& x, std::span<const uint32_t> rows, T* numbers, size_t step,
                    const Use& use) {
  const auto& blocks = x.categorical();
  size_t b = 0;
  for (; b + 4 <= blocks.size(); b += 4) use(LevelGroup<4, T>(&blocks[b], rows, numbers, step));
  for (; b + 2 <= blocks.size(); b += 2) use(LevelGroup<2, T>(&blocks[b], rows, numbers, step));
  if (b < blocks.size()) use(LevelGroup<1, T>(&blocks[b], rows, numbers, step));
}

}  // namespace

void LevelScores(const DesignMatrix& x, std::span<const uint32_t> rows, const double* values,
                 size_t step, double* out) {
  ForLevelGroups(x, rows, values, step, [=](const auto group) {
    for (size_t i = 0; i < rows.size(); ++i) {
      double sum = out[i];
#pragma GCC unroll 4
      for (size_t b = 0; b < group.codes.size(); ++b) {
        if (const int32_t code = group.codes[b][rows[i]]; code >= 0)
          sum += group.firsts[b][code * step];
      }
      out[i] = sum;
    }
  });
}

void LevelSums(const DesignMatrix& x, std::span<const uint32_t> rows, const double* r, size_t step,
               double* sums) {
  ForLevelGroups(x, rows, sums, step, [=](const auto group) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const double own = r[i];
#pragma GCC unroll 4
      for (size_t b = 0; b < group.codes.size(); ++b) {
        if (const int32_t code = group.codes[b][rows[i]]; code >= 0)
          group.firsts[b][code * step] += own;
      }
    }
  });
}

}  // namespace linserve::kernels
