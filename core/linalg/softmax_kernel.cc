#include "core/linalg/softmax_kernel.h"

#include <algorithm>
#include <type_traits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/softmax_kernel.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linserve::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kFloatsInLine>;
constexpr size_t kLanes = hn::MaxLanes(Floats());

#define LINSERVE_UNROLLED _Pragma("GCC unroll 8") for

// Calls use(count as a type, first class) for groups of vectors that stay in registers.
template <typename Use>
HWY_INLINE void ForVectorGroups(size_t width, const Use& use) {
  size_t k = 0;
  const auto cover = [&](auto count) HWY_ATTR {
    for (; k + count * kLanes <= width; k += count * kLanes) use(count, k);
  };
  cover(std::integral_constant<size_t, 8>());
  cover(std::integral_constant<size_t, 4>());
  cover(std::integral_constant<size_t, 2>());
  cover(std::integral_constant<size_t, 1>());
}

// Adds `numbers` times factor(value) to each entry's row of `out`. Those rows lie `step` apart.
template <typename Factor>
HWY_INLINE void Scatter(const SoftmaxRow row, const float* numbers, size_t width, float* out,
                        size_t step, const Factor& factor) {
  const Floats d;
  ForVectorGroups(width, [=](auto count, size_t k) HWY_ATTR {
    constexpr size_t kCount = decltype(count)::value;
    hn::Vec<Floats> held[kCount];
    LINSERVE_UNROLLED(size_t v = 0; v < kCount; ++v)
    held[v] = hn::LoadU(d, numbers + k + v * kLanes);
    for (size_t e = 0; e < row.indices.size(); ++e) {
      const auto times = hn::Set(d, static_cast<float>(row.weight * factor(row.values[e])));
      float* to = out + row.indices[e] * step + k;
      LINSERVE_UNROLLED(size_t v = 0; v < kCount; ++v)
      hn::StoreU(hn::MulAdd(times, held[v], hn::LoadU(d, to + v * kLanes)), d, to + v * kLanes);
    }
  });
}

void AddSoftmaxProduct(const SoftmaxRow& row, size_t width, const float* direction, float* room,
                       float* product) {
  const Floats d;
  ForVectorGroups(width, [=](auto count, size_t k) HWY_ATTR {
    constexpr size_t kCount = decltype(count)::value;
    hn::Vec<Floats> sums[kCount];
    LINSERVE_UNROLLED(size_t v = 0; v < kCount; ++v) sums[v] = hn::Zero(d);
    for (size_t e = 0; e < row.indices.size(); ++e) {
      const auto value = hn::Set(d, static_cast<float>(row.values[e]));
      const float* from = direction + row.indices[e] * width + k;
      LINSERVE_UNROLLED(size_t v = 0; v < kCount; ++v)
      sums[v] = hn::MulAdd(value, hn::LoadU(d, from + v * kLanes), sums[v]);
    }
    LINSERVE_UNROLLED(size_t v = 0; v < kCount; ++v) hn::StoreU(sums[v], d, room + k + v * kLanes);
  });
  // Changes count from the likeliest class's, so that nothing cancels where it is all but certain.
  const float* p = row.probabilities;
  const auto origin = hn::Set(d, room[row.likeliest]);
  const auto change = [=](size_t k) HWY_ATTR { return hn::Sub(hn::LoadU(d, room + k), origin); };
  auto sum = hn::Zero(d);
  for (size_t k = 0; k < width; k += kLanes) sum = hn::MulAdd(hn::LoadU(d, p + k), change(k), sum);
  const auto mean = hn::SumOfLanes(d, sum);
  for (size_t k = 0; k < width; k += kLanes)
    hn::StoreU(hn::Mul(hn::LoadU(d, p + k), hn::Sub(change(k), mean)), d, room + k);
  Scatter(row, room, width, product, width, [](double x) { return x; });
}

void AddSoftmaxDiagonal(const SoftmaxRow& row, size_t width, float* room, float* sums) {
  const Floats d;
  // For the likeliest class 1 - p may round to zero, but the others' sum does not.
  std::copy_n(row.probabilities, width, room);
  room[row.likeliest] = 0;
  auto others = hn::Zero(d);
  for (size_t k = 0; k < width; k += kLanes) {
    const auto p = hn::LoadU(d, room + k);
    others = hn::Add(others, p);
    hn::StoreU(hn::NegMulAdd(p, p, p), d, room + k);
  }
  room[row.likeliest] = row.probabilities[row.likeliest] * hn::GetLane(hn::SumOfLanes(d, others));
  Scatter(row, room, width, sums, 2 * width, [](double x) { return x * x; });
  Scatter(row, room, width, sums + width, 2 * width, [](double x) { return x; });
}

#undef LINSERVE_UNROLLED

}  // namespace linserve::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linserve::kernels {

HWY_EXPORT(AddSoftmaxProduct);
HWY_EXPORT(AddSoftmaxDiagonal);

void AddSoftmaxProduct(const SoftmaxRow& row, size_t width, const float* direction, float* room,
                       float* product) {
  HWY_DYNAMIC_DISPATCH(AddSoftmaxProduct)(row, width, direction, room, product);
}

void AddSoftmaxDiagonal(const SoftmaxRow& row, size_t width, float* room, float* sums) {
  HWY_DYNAMIC_DISPATCH(AddSoftmaxDiagonal)(row, width, room, sums);
}

}  // namespace linserve::kernels
#endif
