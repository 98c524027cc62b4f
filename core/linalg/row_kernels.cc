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

template <typename D, typename T>
HWY_INLINE hn::Vec<D> LoadAsDoubles(D d, const T* values) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
  } else {
    return hn::LoadU(d, values);
  }
}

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
    return hn::MulAdd(LoadAsDoubles(d, rows[k] + j), hn::LoadU(d, scales + j),
                      hn::LoadU(d, shifts + j));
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

template <typename D>
struct Shifted {
  HWY_INLINE void Add(hn::Vec<D> x, hn::Vec<D> center, hn::Vec<D> share) {
    const auto difference = hn::Sub(x, center);
    const auto part = hn::Mul(difference, share);
    plain = hn::Add(plain, part);
    squares = hn::MulAdd(part, difference, squares);
    least = hn::Min(least, x);
    most = hn::Max(most, x);
  }

  hn::Vec<D> plain;
  hn::Vec<D> squares;
  hn::Vec<D> least;
  hn::Vec<D> most;
};

template <typename T>
HWY_INLINE void SumShifted(const T* x, size_t n, size_t width, const double* shares,
                           const double* centers, double* out) {
  std::fill_n(out, 2 * width, 0.0);
  std::copy_n(x, width, out + 2 * width);
  std::copy_n(x, width, out + 3 * width);
  size_t done = 0;
  if (width == 1) {
    const Full d;
    Shifted<Full> sums{hn::Zero(d), hn::Zero(d), hn::Set(d, *x), hn::Set(d, *x)};
    for (; done + kLanes <= n; done += kLanes) {
      __builtin_prefetch(x + done + 256, 0, 2);
      sums.Add(LoadAsDoubles(d, x + done), hn::Set(d, *centers), hn::LoadU(d, shares + done));
    }
    out[0] = hn::GetLane(hn::SumOfLanes(d, sums.plain));
    out[1] = hn::GetLane(hn::SumOfLanes(d, sums.squares));
    out[2] = hn::GetLane(hn::MinOfLanes(d, sums.least));
    out[3] = hn::GetLane(hn::MaxOfLanes(d, sums.most));
  }
  constexpr size_t kRows = 4;
  for (; done < n; done += kRows) {
    const size_t end = std::min(done + kRows, n);
    const auto step = [&](auto d, size_t j) HWY_ATTR {
      Shifted<decltype(d)> sums{hn::LoadU(d, out + j), hn::LoadU(d, out + width + j),
                                hn::LoadU(d, out + 2 * width + j),
                                hn::LoadU(d, out + 3 * width + j)};
      for (size_t i = done; i < end; ++i) {
        __builtin_prefetch(x + std::min(i + 2 * kRows, n - 1) * width + j, 0, 2);
        sums.Add(LoadAsDoubles(d, x + i * width + j), hn::LoadU(d, centers + j),
                 hn::Set(d, shares[i]));
      }
      hn::StoreU(sums.plain, d, out + j);
      hn::StoreU(sums.squares, d, out + width + j);
      hn::StoreU(sums.least, d, out + 2 * width + j);
      hn::StoreU(sums.most, d, out + 3 * width + j);
    };
    size_t j = 0;
    for (; j + kLanes <= width; j += kLanes) step(Full(), j);
    for (; j < width; ++j) step(Single(), j);
  }
}

void ShiftedDoubles(const double* x, size_t n, size_t width, const double* shares,
                    const double* centers, double* out) {
  SumShifted(x, n, width, shares, centers, out);
}

void ShiftedFloats(const float* x, size_t n, size_t width, const double* shares,
                   const double* centers, double* out) {
  SumShifted(x, n, width, shares, centers, out);
}

#undef LINSERVE_UNROLLED

}  // namespace linserve::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linserve::kernels {

HWY_EXPORT(RowScores);
HWY_EXPORT(RowDots);
HWY_EXPORT(ShiftedDoubles);
HWY_EXPORT(ShiftedFloats);

void RowScores(const RowsInPlace& x, size_t n, const double* w, double* out) {
  HWY_DYNAMIC_DISPATCH(RowScores)(x, n, w, out);
}

void RowDots(const RowsInPlace& x, size_t n, const double* r, double* out) {
  HWY_DYNAMIC_DISPATCH(RowDots)(x, n, r, out);
}

void ShiftedSums(const double* x, size_t n, size_t width, const double* shares,
                 const double* centers, double* out) {
  HWY_DYNAMIC_DISPATCH(ShiftedDoubles)(x, n, width, shares, centers, out);
}

void ShiftedSums(const float* x, size_t n, size_t width, const double* shares,
                 const double* centers, double* out) {
  HWY_DYNAMIC_DISPATCH(ShiftedFloats)(x, n, width, shares, centers, out);
}

}  // namespace linserve::kernels
#endif
