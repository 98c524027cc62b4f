#pragma once

#include <cmath>

namespace linserve {

// The unevaluated sum hi + lo, good to about 31 digits. Needs -ffp-contract=off.
struct DoubleDouble {
  double hi = 0;
  double lo = 0;
};

// a + b with nothing lost (Knuth's two-sum).
inline DoubleDouble ExactSum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

inline DoubleDouble operator-(DoubleDouble a) { return {-a.hi, -a.lo}; }

inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = ExactSum(a.hi, b.hi);
  return ExactSum(sum.hi, sum.lo + (a.lo + b.lo));
}

inline DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const double product = a.hi * b.hi;
  return ExactSum(product, std::fma(a.hi, b.hi, -product) + (a.hi * b.lo + a.lo * b.hi));
}

inline DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double quotient = a.hi / b.hi;
  return ExactSum(quotient, (a - b * DoubleDouble{quotient}).hi / b.hi);
}

inline DoubleDouble Sqrt(DoubleDouble a) {
  if (a.hi <= 0) return {};
  const DoubleDouble root{std::sqrt(a.hi)};
  return ExactSum(root.hi, (a - root * root).hi / (2 * root.hi));
}

}  // namespace linserve
