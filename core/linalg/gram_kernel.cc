// Z is first copied into panels of three vectors' width, each row after row. A patch of Z'Z, three
// vectors by one, then stays in registers while two panels stream past it.

#include "core/linalg/gram_kernel.h"

#include <algorithm>
#include <new>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/gram_kernel.cc"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linserve::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<double>;
constexpr size_t kLanes = hn::MaxLanes(Full());
constexpr size_t kPanel = 3 * kLanes;

#define LINSERVE_UNROLLED _Pragma("GCC unroll 24") for

// Fills one vector's width of a panel. Columns that the tile lacks repeat its last.
void FillStrip(Strided<const double> tile, const double* factors, size_t rows, size_t width,
               double* __restrict strip) {
  const Full d;
  if (width >= kLanes && tile.column_stride == 1) {
    for (size_t i = 0; i < rows; ++i) {
      hn::Store(hn::Mul(hn::LoadU(d, &tile(i, 0)), hn::Set(d, factors[i])), d, strip + i * kPanel);
    }
    return;
  }
  const double* columns[kLanes];
  LINSERVE_UNROLLED(size_t j = 0; j < kLanes; ++j) columns[j] = &tile(0, std::min(j, width - 1));
  for (size_t i = 0; i < rows; ++i) {
    double lanes[kLanes];
    LINSERVE_UNROLLED(size_t j = 0; j < kLanes; ++j) lanes[j] = columns[j][i * tile.row_stride];
    hn::Store(hn::Mul(hn::LoadU(d, lanes), hn::Set(d, factors[i])), d, strip + i * kPanel);
  }
}

// Adds the products of kVectors vectors of one panel with a vector's elements of another. Of `out`,
// only `height` rows and `width` columns exist.
template <size_t kVectors>
void AddPatch(const double* down, const double* across, size_t rows, size_t height, size_t width,
              Strided<double> out) {
  const Full d;
  hn::Vec<Full> sums[kLanes][kVectors];
  LINSERVE_UNROLLED(size_t j = 0; j < kLanes; ++j) {
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v) {
      sums[j][v] = hn::Zero(d);
      if (j < width) __builtin_prefetch(&out(0, j) + v * kLanes);
    }
  }
#pragma GCC unroll 2
  for (size_t at = 0; at < rows * kPanel; at += kPanel) {
    hn::Vec<Full> left[kVectors];
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v) {
      left[v] = hn::Load(d, down + at + v * kLanes);
    }
    LINSERVE_UNROLLED(size_t j = 0; j < kLanes; ++j) {
      const auto right = hn::Set(d, across[at + j]);
      LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v) {
        sums[j][v] = hn::MulAdd(left[v], right, sums[j][v]);
      }
    }
  }
  LINSERVE_UNROLLED(size_t j = 0; j < kLanes; ++j) {
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v) {
      if (height >= (v + 1) * kLanes) {
        double* to = &out(0, j) + v * kLanes;
        hn::StoreU(hn::Add(hn::LoadU(d, to), sums[j][v]), d, to);
        continue;
      }
      double lanes[kLanes];
      hn::StoreU(sums[j][v], d, lanes);
      for (size_t i = v * kLanes; i < height && j < width; ++i) out(i, j) += lanes[i % kLanes];
    }
  }
}

void AddLowerTriangle(Strided<const double> tile, const double* factors, size_t rows, size_t width,
                      Strided<double> gram) {
  const auto panels = hwy::AllocateAligned<double>((width + kPanel) * rows);
  if (!panels) throw std::bad_alloc();
  const auto column = [&](size_t j) { return &panels[j / kPanel * kPanel * rows + j % kPanel]; };
  for (size_t j = 0; j < width; j += kLanes) {
    FillStrip(tile.From(0, j), factors, rows, width - j, column(j));
  }
  for (size_t left = 0; left < width; left += kPanel) {
    for (size_t top = left; top < width; top += kPanel) {
      const size_t bottom = std::min(top + kPanel, width);
      for (size_t j = left; j < std::min(left + kPanel, width); j += kLanes) {
        const size_t i = std::max(top, j);
        const size_t vectors = (bottom - i + kLanes - 1) / kLanes;
        const auto add = vectors == 3 ? AddPatch<3> : vectors == 2 ? AddPatch<2> : AddPatch<1>;
        add(column(i), column(j), rows, bottom - i, width - j, gram.From(i, j));
      }
    }
  }
}

#undef LINSERVE_UNROLLED

}  // namespace linserve::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linserve::kernels {

HWY_EXPORT(AddLowerTriangle);

void AddLowerTriangle(Strided<const double> tile, const double* factors, size_t rows, size_t width,
                      Strided<double> gram) {
  constexpr size_t kRows = 128;  // two panels then fit the first-level cache
  for (size_t first = 0; first < rows && width > 0; first += kRows) {
    HWY_DYNAMIC_DISPATCH(AddLowerTriangle)
    (tile.From(first, 0), factors + first, std::min(kRows, rows - first), width, gram);
  }
}

}  // namespace linserve::kernels
#endif
