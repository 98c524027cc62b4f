#include "core/linalg/kernels.h"

#include <algorithm>
#include <type_traits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/kernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linserve::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<double>;
using Single = hn::CappedTag<double, 1>;
using Input = Strided<const double>;
using Output = Strided<double>;

constexpr size_t kLanes = hn::MaxLanes(Full());
// A patch of C lives in registers: 24 of AVX-512's 32, or 12 of the others' 16.
constexpr size_t kPatchRows = kLanes == 8 ? 4 : 2;
constexpr size_t kPatchColumns = 6;

#define LINSERVE_UNROLLED _Pragma("GCC unroll 8") for

// Calls step(tag, i) for whole vectors, then for each element that is left.
template <typename Step>
HWY_INLINE void Sweep(size_t n, const Step& step) {
  size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) step(Full(), i);
  for (; i < n; ++i) step(Single(), i);
}

template <typename D>
HWY_INLINE double Total(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

// kRows vectors by kColumns of C, with the vectors running down the columns of A.
template <typename D, size_t kRows, size_t kColumns>
void ColumnPatch(size_t k, Input a, Input b, Output c) {
  const D d;
  constexpr size_t kStep = hn::MaxLanes(D());
  hn::Vec<D> sums[kRows][kColumns];
  LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) {
    LINSERVE_UNROLLED(size_t j = 0; j < kColumns; ++j) sums[i][j] = hn::Zero(d);
  }
  for (size_t l = 0; l < k; ++l) {
    hn::Vec<D> left[kRows];
    LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) left[i] = hn::LoadU(d, &a(0, l) + i * kStep);
    LINSERVE_UNROLLED(size_t j = 0; j < kColumns; ++j) {
      const auto right = hn::Set(d, b(l, j));
      LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) {
        sums[i][j] = hn::MulAdd(left[i], right, sums[i][j]);
      }
    }
  }
  LINSERVE_UNROLLED(size_t j = 0; j < kColumns; ++j) {
    LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) {
      double* out = &c(0, j) + i * kStep;
      hn::StoreU(hn::Add(hn::LoadU(d, out), sums[i][j]), d, out);
    }
  }
}

// kRows by kColumns of C, each element a dot product.
template <size_t kRows, size_t kColumns>
void DotPatch(size_t k, Input a, Input b, Output c) {
  const Full d;
  hn::Vec<Full> sums[kRows][kColumns];
  LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) {
    LINSERVE_UNROLLED(size_t j = 0; j < kColumns; ++j) sums[i][j] = hn::Zero(d);
  }
  size_t l = 0;
  for (; l + kLanes <= k; l += kLanes) {
    hn::Vec<Full> left[kRows];
    LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) left[i] = hn::LoadU(d, &a(i, 0) + l);
    LINSERVE_UNROLLED(size_t j = 0; j < kColumns; ++j) {
      const auto right = hn::LoadU(d, &b(0, j) + l);
      LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) {
        sums[i][j] = hn::MulAdd(left[i], right, sums[i][j]);
      }
    }
  }
  LINSERVE_UNROLLED(size_t j = 0; j < kColumns; ++j) {
    LINSERVE_UNROLLED(size_t i = 0; i < kRows; ++i) c(i, j) += Total(d, sums[i][j]);
  }
  for (; l < k; ++l) {
    for (size_t j = 0; j < kColumns; ++j) {
      for (size_t i = 0; i < kRows; ++i) c(i, j) += a(i, l) * b(l, j);
    }
  }
}

// Covers n columns with patches of 6, 4, 2 and 1: patch(width as a type, first column).
template <typename Patch>
HWY_INLINE void AcrossColumns(size_t n, const Patch& patch) {
  size_t j = 0;
  const auto cover = [&](auto width) HWY_ATTR {
    for (; j + width <= n; j += width) patch(width, j);
  };
  cover(std::integral_constant<size_t, kPatchColumns>());
  cover(std::integral_constant<size_t, 4>());
  cover(std::integral_constant<size_t, 2>());
  cover(std::integral_constant<size_t, 1>());
}

template <typename D, size_t kRows>
size_t ColumnBands(size_t i, size_t m, size_t n, size_t k, Input a, Input b, Output c) {
  constexpr size_t kHeight = kRows * hn::MaxLanes(D());
  for (; i + kHeight <= m; i += kHeight) {
    AcrossColumns(n, [&](auto width, size_t j) HWY_ATTR {
      ColumnPatch<D, kRows, width()>(k, a.From(i, 0), b.From(0, j), c.From(i, j));
    });
  }
  return i;
}

// A few columns of B stay in the first-level cache while all of A goes by.
void DotBands(size_t m, size_t n, size_t k, Input a, Input b, Output c) {
  AcrossColumns(n, [&](auto width, size_t j) HWY_ATTR {
    size_t i = 0;
    for (; i + kPatchRows <= m; i += kPatchRows) {
      DotPatch<kPatchRows, width()>(k, a.From(i, 0), b.From(0, j), c.From(i, j));
    }
    for (; i < m; ++i) DotPatch<1, width()>(k, a.From(i, 0), b.From(0, j), c.From(i, j));
  });
}

void MultiplyAdd(size_t m, size_t n, size_t k, Input a, Input b, Output c) {
  if (a.row_stride == 1 && c.row_stride == 1) {
    size_t i = ColumnBands<Full, kPatchRows>(0, m, n, k, a, b, c);
    i = ColumnBands<Full, 1>(i, m, n, k, a, b, c);
    ColumnBands<Single, 1>(i, m, n, k, a, b, c);
  } else {
    DotBands(m, n, k, a, b, c);
  }
}

void Axpy(double factor, const double* x, size_t n, double* y) {
  Sweep(n, [=](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, x + i), hn::LoadU(d, y + i)), d, y + i);
  });
}

double InnerProduct(const double* x, const double* y, size_t n) {
  const Full d;
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  size_t i = 0;
  for (; i + 2 * kLanes <= n; i += 2 * kLanes) {
    even = hn::MulAdd(hn::LoadU(d, x + i), hn::LoadU(d, y + i), even);
    odd = hn::MulAdd(hn::LoadU(d, x + i + kLanes), hn::LoadU(d, y + i + kLanes), odd);
  }
  double sum = Total(d, hn::Add(even, odd));
  for (; i < n; ++i) sum += x[i] * y[i];
  return sum;
}

void Affine(const double* x, size_t n, double scale, double shift, double* out,
            const double* next) {
  Sweep(n, [=](auto d, size_t i) HWY_ATTR {
    __builtin_prefetch(next + i, 0, 2);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, x + i), hn::Set(d, scale), hn::Set(d, shift)), d, out + i);
  });
}

void AffineDoubles(const double* x, size_t n, const double* scales, const double* shifts,
                   double* out, const double* next) {
  Sweep(n, [=](auto d, size_t i) HWY_ATTR {
    __builtin_prefetch(next + i, 0, 2);
    const auto value = hn::LoadU(d, x + i);
    hn::StoreU(hn::MulAdd(value, hn::LoadU(d, scales + i), hn::LoadU(d, shifts + i)), d, out + i);
  });
}

void AffineFloats(const float* x, size_t n, const double* scales, const double* shifts, double* out,
                  const float* next) {
  Sweep(n, [=](auto d, size_t i) HWY_ATTR {
    __builtin_prefetch(next + i, 0, 2);
    const auto value = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, decltype(d)>(), x + i));
    hn::StoreU(hn::MulAdd(value, hn::LoadU(d, scales + i), hn::LoadU(d, shifts + i)), d, out + i);
  });
}

// Some columns from one row on, held in registers.
template <size_t kCount>
struct ColumnGroup {
  HWY_INLINE ColumnGroup(const Column* x, size_t first) {
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      columns[k] = {x[k].values + first, x[k].scale, x[k].shift};
    }
  }

  template <typename D>
  HWY_INLINE hn::Vec<D> Load(D d, size_t k, size_t i) const {
    const Column& column = columns[k];
    return hn::MulAdd(hn::LoadU(d, column.values + i), hn::Set(d, column.scale),
                      hn::Set(d, column.shift));
  }

  Column columns[kCount];
};

constexpr size_t kGroup = 4;

template <size_t kCount>
void GroupScores(const Column* x, size_t first, size_t n, const double* __restrict w,
                 double* __restrict out) {
  const ColumnGroup<kCount> group(x, first);
  Sweep(n, [&](auto d, size_t i) HWY_ATTR {
    auto sum = hn::LoadU(d, out + i);
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      if (k % 2 == 0) __builtin_prefetch(group.columns[k].values + n + i, 0, 2);
      sum = hn::MulAdd(group.Load(d, k, i), hn::Set(d, w[k]), sum);
    }
    hn::StoreU(sum, d, out + i);
  });
}

template <size_t kCount>
void GroupDots(const Column* x, size_t first, size_t n, const double* r, double* out) {
  const Full d;
  const ColumnGroup<kCount> group(x, first);
  hn::Vec<Full> sums[kCount];
  LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) sums[k] = hn::Zero(d);
  size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) {
      if (k % 2 == 1) __builtin_prefetch(group.columns[k].values + n + i, 0, 2);
      sums[k] = hn::MulAdd(group.Load(d, k, i), hn::LoadU(d, r + i), sums[k]);
    }
  }
  LINSERVE_UNROLLED(size_t k = 0; k < kCount; ++k) out[k] += Total(d, sums[k]);
  for (; i < n; ++i) {
    for (size_t k = 0; k < kCount; ++k) out[k] += hn::GetLane(group.Load(Single(), k, i)) * r[i];
  }
}

void ColumnScores(std::span<const Column> x, size_t first, size_t n, const double* w, double* out) {
  size_t j = 0;
  for (; j + kGroup <= x.size(); j += kGroup) GroupScores<kGroup>(&x[j], first, n, w + j, out);
  for (; j < x.size(); ++j) GroupScores<1>(&x[j], first, n, w + j, out);
}

void ColumnDots(std::span<const Column> x, size_t first, size_t n, const double* r, double* out) {
  size_t j = 0;
  for (; j + kGroup <= x.size(); j += kGroup) GroupDots<kGroup>(&x[j], first, n, r, out + j);
  for (; j < x.size(); ++j) GroupDots<1>(&x[j], first, n, r, out + j);
}

// Calls step(tag, i, load, store) along n elements. Where a mask keeps memory safe, one masked
// vector covers the last of them. Narrow rows take pairs instead, since a masked vector overlaps
// the next row, whose load would then wait for this one's store.
template <typename Step>
HWY_INLINE void MaskedSweep(size_t n, bool narrow, const Step& step) {
  const auto unmasked = [&](auto d, size_t i) HWY_ATTR {
    step(
        d, i, [d](const double* from) HWY_ATTR { return hn::LoadU(d, from); },
        [d](auto v, double* to) HWY_ATTR { hn::StoreU(v, d, to); });
  };
  if (narrow) {
    const hn::CappedTag<double, 2> pair;
    size_t i = 0;
    for (; i + hn::Lanes(pair) <= n; i += hn::Lanes(pair)) unmasked(pair, i);
    if (i < n) unmasked(Single(), i);
    return;
  }
  const size_t whole = HWY_MEM_OPS_MIGHT_FAULT ? n : n - n % kLanes;
  Sweep(whole, unmasked);
  if (whole == n) return;
  const Full d;
  const auto mask = hn::FirstN(d, n - whole);
  step(
      d, whole, [&](const double* from) HWY_ATTR { return hn::MaskedLoad(mask, d, from); },
      [&](auto v, double* to) HWY_ATTR { hn::BlendedStore(v, mask, d, to); });
}

// So many vectors of a row stay in registers while the entries go by.
constexpr size_t kHeld = 4;

void GatherRows(const uint32_t* indices, const double* values, size_t entries, const double* matrix,
                size_t width, double* out) {
  const Full full;
  size_t done = 0;
  for (; done + kHeld * kLanes <= width; done += kHeld * kLanes) {
    hn::Vec<Full> sums[kHeld];
    LINSERVE_UNROLLED(size_t v = 0; v < kHeld; ++v)
    sums[v] = hn::LoadU(full, out + done + v * kLanes);
    for (size_t e = 0; e < entries; ++e) {
      const double* row = matrix + indices[e] * width + done;
      LINSERVE_UNROLLED(size_t v = 0; v < kHeld; ++v) {
        sums[v] = hn::MulAdd(hn::Set(full, values[e]), hn::LoadU(full, row + v * kLanes), sums[v]);
      }
    }
    LINSERVE_UNROLLED(size_t v = 0; v < kHeld; ++v)
    hn::StoreU(sums[v], full, out + done + v * kLanes);
  }
  MaskedSweep(width - done, width < kLanes,
              [=](auto d, size_t j, const auto& load, const auto& store) HWY_ATTR {
                auto sum = load(out + done + j);
                for (size_t e = 0; e < entries; ++e) {
                  sum = hn::MulAdd(hn::Set(d, values[e]),
                                   load(matrix + indices[e] * width + done + j), sum);
                }
                store(sum, out + done + j);
              });
}

void ScatterRows(const uint32_t* indices, const double* values, size_t entries, const double* in,
                 size_t width, double* matrix) {
  const Full full;
  size_t done = 0;
  for (; done + kHeld * kLanes <= width; done += kHeld * kLanes) {
    hn::Vec<Full> held[kHeld];
    LINSERVE_UNROLLED(size_t v = 0; v < kHeld; ++v)
    held[v] = hn::LoadU(full, in + done + v * kLanes);
    for (size_t e = 0; e < entries; ++e) {
      double* row = matrix + indices[e] * width + done;
      const auto value = hn::Set(full, values[e]);
      LINSERVE_UNROLLED(size_t v = 0; v < kHeld; ++v) {
        double* at = row + v * kLanes;
        hn::StoreU(hn::MulAdd(value, held[v], hn::LoadU(full, at)), full, at);
      }
    }
  }
  MaskedSweep(width - done, width < kLanes,
              [=](auto d, size_t j, const auto& load, const auto& store) HWY_ATTR {
                const auto held = load(in + done + j);
                for (size_t e = 0; e < entries; ++e) {
                  double* at = matrix + indices[e] * width + done + j;
                  store(hn::MulAdd(hn::Set(d, values[e]), held, load(at)), at);
                }
              });
}

// Maps x in place. The last elements go through a whole vector too, so that a result does not
// depend on its position.
template <typename Function>
HWY_INLINE void MapInPlace(double* x, size_t n, const Function& function) {
  const Full d;
  size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) hn::StoreU(function(hn::LoadU(d, x + i)), d, x + i);
  if (i == n) return;
  double rest[kLanes] = {};
  std::copy(x + i, x + n, rest);
  hn::StoreU(function(hn::LoadU(d, rest)), d, rest);
  std::copy_n(rest, n - i, x + i);
}

void Exp(double* x, size_t n) {
  // Results under e^-600 become zero, because products of subnormal numbers are slow.
  MapInPlace(x, n, [](hn::Vec<Full> v) HWY_ATTR {
    const auto floor = hn::Set(Full(), -600.0);
    return hn::IfThenZeroElse(hn::Lt(v, floor), hn::Exp(Full(), hn::Max(v, floor)));
  });
}

void Log1p(double* x, size_t n) {
  MapInPlace(x, n, [](hn::Vec<Full> v) HWY_ATTR { return hn::Log1p(Full(), v); });
}

void Expm1(double* x, size_t n) {
  MapInPlace(x, n, [](hn::Vec<Full> v) HWY_ATTR {
    return hn::Expm1(Full(), hn::Max(v, hn::Set(Full(), -600.0)));
  });
}

void Log(double* x, size_t n) {
  MapInPlace(x, n, [](hn::Vec<Full> v) HWY_ATTR { return hn::Log(Full(), v); });
}

Pair Range(const double* x, size_t n) {
  const Full d;
  auto least = hn::Set(d, x[0]);
  auto greatest = least;
  size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    least = hn::Min(least, hn::LoadU(d, x + i));
    greatest = hn::Max(greatest, hn::LoadU(d, x + i));
  }
  Pair range{hn::GetLane(hn::MinOfLanes(d, least)), hn::GetLane(hn::MaxOfLanes(d, greatest))};
  for (; i < n; ++i) range = {std::min(range.first, x[i]), std::max(range.second, x[i])};
  return range;
}

Pair WeightedSums(const double* x, const double* w, size_t n, double scale, double shift) {
  const Full d;
  auto first = hn::Zero(d);
  auto second = hn::Zero(d);
  size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    const auto u = hn::MulAdd(hn::LoadU(d, x + i), hn::Set(d, scale), hn::Set(d, shift));
    const auto weighted = hn::Mul(hn::LoadU(d, w + i), u);
    first = hn::Add(first, weighted);
    second = hn::MulAdd(weighted, u, second);
  }
  Pair sums{Total(d, first), Total(d, second)};
  for (; i < n; ++i) {
    const double u = x[i] * scale + shift;
    sums = {sums.first + w[i] * u, sums.second + w[i] * u * u};
  }
  return sums;
}

void ColumnSweeps(Input tile, size_t m, size_t n, const double* w, Output out) {
  Sweep(n, [=](auto d, size_t j) HWY_ATTR {
    const auto top = hn::LoadU(d, tile.data + j);
    auto least = top;
    auto greatest = top;
    auto first = hn::Zero(d);
    auto second = first;
    for (size_t i = 1; i < m; ++i) {
      const auto x = hn::LoadU(d, &tile(i, 0) + j);
      least = hn::Min(least, x);
      greatest = hn::Max(greatest, x);
      const auto weighted = hn::Mul(hn::Set(d, w[i]), hn::Sub(x, top));
      first = hn::Add(first, weighted);
      second = hn::MulAdd(weighted, hn::Sub(x, top), second);
    }
    hn::StoreU(least, d, &out(j, 0));
    hn::StoreU(greatest, d, &out(j, 1));
    hn::StoreU(first, d, &out(j, 2));
    hn::StoreU(second, d, &out(j, 3));
  });
}

// What rounding took from `product`, the computed a * b.
template <typename V>
HWY_INLINE V ProductError(V a, V b, V product) {
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
  return hn::MulSub(a, b, product);
#else
  // Without a fused multiply-add, split into halves whose products are exact (Dekker).
  const auto high_half = [](V x) HWY_ATTR {
    const V spread = hn::Mul(x, hn::Set(hn::DFromV<V>(), 0x1p27 + 1));
    return hn::Sub(spread, hn::Sub(spread, x));
  };
  const V a_high = high_half(a);
  const V b_high = high_half(b);
  const V a_low = hn::Sub(a, a_high);
  const V b_low = hn::Sub(b, b_high);
  const V error = hn::MulAdd(a_high, b_low, hn::MulSub(a_high, b_high, product));
  return hn::MulAdd(a_low, b_low, hn::MulAdd(a_low, b_high, error));
#endif
}

// (hi, lo) += a * b, in double-double.
template <typename V>
HWY_INLINE void AddProduct(V a_hi, V a_lo, V b_hi, V b_lo, V& hi, V& lo) {
  const V product = hn::Mul(a_hi, b_hi);
  const V small = hn::MulAdd(a_hi, b_lo, hn::MulAdd(a_lo, b_hi, ProductError(a_hi, b_hi, product)));
  const V sum = hn::Add(hi, product);
  const V from_product = hn::Sub(sum, hi);
  const V lost = hn::Add(hn::Sub(hi, hn::Sub(sum, from_product)), hn::Sub(product, from_product));
  lo = hn::Add(lo, hn::Add(lost, small));
  hi = sum;
}

DoubleDouble PreciseDot(Precise x, Precise y, size_t n) {
  const Full d;
  auto hi = hn::Zero(d);
  auto lo = hn::Zero(d);
  size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    AddProduct(hn::LoadU(d, x.hi + i), hn::LoadU(d, x.lo + i), hn::LoadU(d, y.hi + i),
               hn::LoadU(d, y.lo + i), hi, lo);
  }
  double lanes[kLanes];
  hn::StoreU(hi, d, lanes);
  DoubleDouble sum{0, Total(d, lo)};
  for (const double lane : lanes) {
    const DoubleDouble next = ExactSum(sum.hi, lane);
    sum = {next.hi, sum.lo + next.lo};
  }
  for (; i < n; ++i) sum = sum + x[i] * y[i];
  return ExactSum(sum.hi, sum.lo);
}

void PreciseAxpy(DoubleDouble factor, Precise x, Precise y, size_t n) {
  Sweep(n, [=](auto d, size_t i) HWY_ATTR {
    auto hi = hn::LoadU(d, y.hi + i);
    auto lo = hn::LoadU(d, y.lo + i);
    AddProduct(hn::Set(d, factor.hi), hn::Set(d, factor.lo), hn::LoadU(d, x.hi + i),
               hn::LoadU(d, x.lo + i), hi, lo);
    const auto sum = hn::Add(hi, lo);
    hn::StoreU(sum, d, y.hi + i);
    hn::StoreU(hn::Sub(lo, hn::Sub(sum, hi)), d, y.lo + i);
  });
}

// Here std::fma is one instruction, where the baseline instruction set makes it a call.
void PreciseScale(DoubleDouble factor, const double* x, size_t n, Precise out) {
  for (size_t i = 0; i < n; ++i) out.Set(i, factor * DoubleDouble{x[i]});
}

#undef LINSERVE_UNROLLED

}  // namespace linserve::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linserve::kernels {

HWY_EXPORT(MultiplyAdd);
HWY_EXPORT(Axpy);
HWY_EXPORT(InnerProduct);
HWY_EXPORT(Affine);
HWY_EXPORT(AffineDoubles);
HWY_EXPORT(AffineFloats);
HWY_EXPORT(ColumnScores);
HWY_EXPORT(ColumnDots);
HWY_EXPORT(GatherRows);
HWY_EXPORT(ScatterRows);
HWY_EXPORT(Exp);
HWY_EXPORT(Log1p);
HWY_EXPORT(Expm1);
HWY_EXPORT(Log);
HWY_EXPORT(Range);
HWY_EXPORT(WeightedSums);
HWY_EXPORT(ColumnSweeps);
HWY_EXPORT(PreciseDot);
HWY_EXPORT(PreciseAxpy);
HWY_EXPORT(PreciseScale);

void MultiplyAdd(size_t m, size_t n, size_t k, Strided<const double> a, Strided<const double> b,
                 Strided<double> c) {
  if (m == 0 || n == 0 || k == 0) return;  // an empty matrix has no address
  HWY_DYNAMIC_DISPATCH(MultiplyAdd)(m, n, k, a, b, c);
}

void Axpy(double factor, const double* x, size_t n, double* y) {
  HWY_DYNAMIC_DISPATCH(Axpy)(factor, x, n, y);
}

double InnerProduct(const double* x, const double* y, size_t n) {
  return HWY_DYNAMIC_DISPATCH(InnerProduct)(x, y, n);
}

void Affine(const double* x, size_t n, double scale, double shift, double* out,
            const double* next) {
  HWY_DYNAMIC_DISPATCH(Affine)(x, n, scale, shift, out, next);
}

void AffineEach(const double* x, size_t n, const double* scales, const double* shifts, double* out,
                const double* next) {
  HWY_DYNAMIC_DISPATCH(AffineDoubles)(x, n, scales, shifts, out, next);
}

void AffineEach(const float* x, size_t n, const double* scales, const double* shifts, double* out,
                const float* next) {
  HWY_DYNAMIC_DISPATCH(AffineFloats)(x, n, scales, shifts, out, next);
}

void ColumnScores(std::span<const Column> x, size_t first, size_t n, const double* w, double* out) {
  HWY_DYNAMIC_DISPATCH(ColumnScores)(x, first, n, w, out);
}

void ColumnDots(std::span<const Column> x, size_t first, size_t n, const double* r, double* out) {
  HWY_DYNAMIC_DISPATCH(ColumnDots)(x, first, n, r, out);
}

void GatherRows(const uint32_t* indices, const double* values, size_t entries, const double* matrix,
                size_t width, double* out) {
  HWY_DYNAMIC_DISPATCH(GatherRows)(indices, values, entries, matrix, width, out);
}

void ScatterRows(const uint32_t* indices, const double* values, size_t entries, const double* in,
                 size_t width, double* matrix) {
  HWY_DYNAMIC_DISPATCH(ScatterRows)(indices, values, entries, in, width, matrix);
}

void Exp(double* x, size_t n) { HWY_DYNAMIC_DISPATCH(Exp)(x, n); }

void Log1p(double* x, size_t n) { HWY_DYNAMIC_DISPATCH(Log1p)(x, n); }

void Expm1(double* x, size_t n) { HWY_DYNAMIC_DISPATCH(Expm1)(x, n); }

void Log(double* x, size_t n) { HWY_DYNAMIC_DISPATCH(Log)(x, n); }

Pair Range(const double* x, size_t n) { return HWY_DYNAMIC_DISPATCH(Range)(x, n); }

Pair WeightedSums(const double* x, const double* w, size_t n, double scale, double shift) {
  return HWY_DYNAMIC_DISPATCH(WeightedSums)(x, w, n, scale, shift);
}

void ColumnSweeps(Strided<const double> tile, size_t m, size_t n, const double* w,
                  Strided<double> out) {
  HWY_DYNAMIC_DISPATCH(ColumnSweeps)(tile, m, n, w, out);
}

DoubleDouble PreciseDot(Precise x, Precise y, size_t n) {
  return HWY_DYNAMIC_DISPATCH(PreciseDot)(x, y, n);
}

void PreciseAxpy(DoubleDouble factor, Precise x, Precise y, size_t n) {
  HWY_DYNAMIC_DISPATCH(PreciseAxpy)(factor, x, y, n);
}

void PreciseScale(DoubleDouble factor, const double* x, size_t n, Precise out) {
  HWY_DYNAMIC_DISPATCH(PreciseScale)(factor, x, n, out);
}

}  // namespace linserve::kernels
#endif
