#include "core/linalg/product_kernels.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/linalg/product_kernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linserve::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Full = hn::ScalableTag<double>;
constexpr size_t kLanes = hn::MaxLanes(Full());
// So many vectors of rows stay in registers.
constexpr size_t kVectors = kLanes >= 8 ? 8 : 4;

#define LINSERVE_UNROLLED _Pragma("GCC unroll 8") for

// Calls use(j, vector) for each feature. vector(v) is its v-th vector from row `top` on, centred
// but not scaled. Neighbouring features mostly share their first factor.
template <typename Use>
HWY_INLINE void ForFeatures(const ProductColumns& x, size_t top, const Use& use) {
  const Full d;
  for (size_t j = 0; j < x.products.size();) {
    const uint32_t first = x.products[j].first;
    hn::Vec<Full> parent[kVectors];
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v) {
      parent[v] = hn::Load(d, &x.factors(top, first) + v * kLanes);
    }
    for (; j < x.products.size() && x.products[j].first == first; ++j) {
      const double* second = &x.factors(top, x.products[j].second);
      const auto center = hn::Set(d, x.centers[j]);
      use(j, [&](size_t v) HWY_ATTR {
        return hn::MulSub(parent[v], hn::Load(d, second + v * kLanes), center);
      });
    }
  }
}

void ProductScores(const ProductColumns& x, const double* w, double* out) {
  const Full d;
  for (size_t top = 0; top < kProductRows; top += kVectors * kLanes) {
    hn::Vec<Full> sums[kVectors];
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v)
    sums[v] = hn::LoadU(d, out + top + v * kLanes);
    ForFeatures(x, top, [&](size_t j, const auto& vector) HWY_ATTR {
      const auto weight = hn::Set(d, w[j] * x.scales[j]);
      LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v)
      sums[v] = hn::MulAdd(vector(v), weight, sums[v]);
    });
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v)
    hn::StoreU(sums[v], d, out + top + v * kLanes);
  }
}

void ProductDots(const ProductColumns& x, const double* r, double* out) {
  const Full d;
  for (size_t top = 0; top < kProductRows; top += kVectors * kLanes) {
    hn::Vec<Full> factors[kVectors];
    LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v)
    factors[v] = hn::LoadU(d, r + top + v * kLanes);
    ForFeatures(x, top, [&](size_t j, const auto& vector) HWY_ATTR {
      hn::Vec<Full> sums[2] = {hn::Zero(d), hn::Zero(d)};
      LINSERVE_UNROLLED(size_t v = 0; v < kVectors; ++v) {
        sums[v % 2] = hn::MulAdd(vector(v), factors[v], sums[v % 2]);
      }
      out[j] += hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[0], sums[1]))) * x.scales[j];
    });
  }
}

#undef LINSERVE_UNROLLED

}  // namespace linserve::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linserve::kernels {

HWY_EXPORT(ProductScores);
HWY_EXPORT(ProductDots);

void ProductScores(const ProductColumns& x, const double* w, double* out) {
  HWY_DYNAMIC_DISPATCH(ProductScores)(x, w, out);
}

void ProductDots(const ProductColumns& x, const double* r, double* out) {
  HWY_DYNAMIC_DISPATCH(ProductDots)(x, r, out);
}

}  // namespace linserve::kernels
#endif
