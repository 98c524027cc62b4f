#include "core/linalg/row_kernels.h"

#include <algorithm>
#include <type_traits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/row_kernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linserve::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<double>;
using Single = hn::CappedTag<double, 1>;
constexpr size_t kLanes = hn::MaxLanes(Full());

#define LINSERVE_UNROLLED _Pragma("GCC unroll 4") for

// Some rows from row i on, and those n rows further.
template <size_t kCount, typename T>
struct RowGroup {
  HWY_INLINE RowGroup(const RowsInPlace& x, const T* values, size_t i, size_t n)
      : scales(x.scales), shifts(x.shifts) {
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      rows[k] = values + x.rows[i + k] * x.width;
      next[k] = values + x.rows[std::min(i + k + n, x.rows.size() - 1)] * x.width;
    }
  }

  template <typename D>
  HWY_INLINE hn::Vec<D> Load(D d, size_t k, size_t j) const {
    const auto stored = hn::LoadU(hn::Rebind<T, D>(), rows[k] + j);
    const auto scale = hn::LoadU(d, scales + j);
    if constexpr (std::is_same_v<T, float>) {
      return hn::MulAdd(hn::PromoteTo(d, stored), scale, hn::LoadU(d, shifts + j));
    } else {
      return hn::MulAdd(stored, scale, hn::LoadU(d, shifts + j));
    }
  }

  const double* scales;
  const double* shifts;
  const T* rows[kCount];
  const T* next[kCount];
};

template <size_t kCount, typename T>
HWY_INLINE void GroupScores(const RowGroup<kCount, T> group, size_t width, const double* w,
                            double* out) {
  const Full d;
  hn::Vec<Full> sums[kCount];
  double rests[kCount] = {};
  LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) sums[k] = hn::Zero(d);
  size_t j = 0;
  for (; j + kLanes <= width; j += kLanes) {
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      if (k % 2 == 0) __builtin_prefetch(group.next[k] + j, 0, 2);
      sums[k] = hn::MulAdd(group.Load(d, k, j), hn::LoadU(d, w + j), sums[k]);
    }
  }
  for (; j < width; ++j) {
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      rests[k] += hn::GetLane(group.Load(Single(), k, j)) * w[j];
    }
  }
  LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
    out[k] += hn::GetLane(hn::SumOfLanes(d, sums[k])) + rests[k];
  }
}

template <size_t kCount, typename T>
HWY_INLINE void GroupDots(const RowGroup<kCount, T> group, size_t width, const double* __restrict r,
                          double* __restrict out) {
  const auto step = [&](auto d, size_t j) HWY_ATTR {
    auto sum = hn::LoadU(d, out + j);
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      if (k % 2 == 1) __builtin_prefetch(group.next[k] + j, 0, 2);
      sum = hn::MulAdd(group.Load(d, k, j), hn::Set(d, r[k]), sum);
    }
    hn::StoreU(sum, d, out + j);
  };
  size_t j = 0;
  for (; j + kLanes <= width; j += kLanes) step(Full(), j);
  for (; j < width; ++j) step(Single(), j);
}

// Calls use(group, its first row) for groups of four rows, and then for each that is left.
template <typename Use>
HWY_INLINE void ForGroups(const RowsInPlace& x, size_t n, const Use& use) {
  const auto cover = [&]<typename T>(const T* values) HWY_ATTR {
    size_t i = 0;
    for (; i + 4 <= n; i += 4) use(RowGroup<4, T>(x, values, i, n), i);
    for (; i < n; ++i) use(RowGroup<1, T>(x, values, i, n), i);
  };
  x.floats == nullptr ? cover(x.doubles) : cover(x.floats);
}

void RowScores(const RowsInPlace& x, size_t n, const double* w, double* out) {
  ForGroups(x, n, [&](auto group, size_t i) HWY_ATTR { GroupScores(group, x.width, w, out + i); });
}

void RowDots(const RowsInPlace& x, size_t n, const double* r, double* out) {
  ForGroups(x, n, [&](auto group, size_t i) HWY_ATTR { GroupDots(group, x.width, r + i, out); });
}

#undef LINSERVE_UNROLLED

}  // namespace linserve::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linserve::kernels {

HWY_EXPORT(RowScores);
HWY_EXPORT(RowDots);

void RowScores(const RowsInPlace& x, size_t n, const double* w, double* out) {
  HWY_DYNAMIC_DISPATCH(RowScores)(x, n, w, out);
}

void RowDots(const RowsInPlace& x, size_t n, const double* r, double* out) {
  HWY_DYNAMIC_DISPATCH(RowDots)(x, n, r, out);
}

}  // namespace linserve::kernels
#endif
