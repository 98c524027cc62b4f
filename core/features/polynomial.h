#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/feature_map.h"

namespace linserve {

inline constexpr uint32_t kMaxDegree = 100;

// An earlier monomial, or 1 if `parent` is -1, times the map's column at position `factor`.
struct Monomial {
  int32_t parent = -1;
  uint32_t factor = 0;
};

// Monomials of the raw values, with training means in missing cells.
struct PolynomialMap {
  std::vector<size_t> columns;
  std::vector<double> means;
  std::vector<Monomial> terms;

  size_t width() const { return terms.size(); }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& schema) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

// How many monomials of degree 1 to `degree` there are. It is exact below 2^53.
double MonomialCount(size_t columns, uint32_t degree);

// All of them, by rising degree: x, z, x^2, x*z, z^2.
std::vector<Monomial> AllMonomials(size_t columns, uint32_t degree);

}  // namespace linserve
