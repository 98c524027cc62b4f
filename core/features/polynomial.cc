#include "core/features/polynomial.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <memory>

#include "core/data/spelling.h"
#include "core/features/map_fitter.h"
#include "core/features/means.h"
#include "core/linalg/matrix.h"

namespace linserve {
namespace {

// Only QR in extended precision reads the low parts, and with more monomials that takes hours.
bool KeepsLowParts(const MapInputs& inputs, size_t width) {
  return inputs.form.precise && width <= 4096;
}

// Where each run of terms ends that have one parent and neighbouring factors.
std::vector<size_t> SiblingEnds(const std::vector<Monomial>& terms) {
  std::vector<size_t> ends;
  for (size_t j = 1; j <= terms.size(); ++j) {
    if (j == terms.size() || terms[j].parent != terms[j - 1].parent ||
        terms[j].factor != terms[j - 1].factor + 1) {
      ends.push_back(j);
    }
  }
  return ends;
}

// Whether to leave the terms above the first degree to be multiplied out in each pass.
bool IsMadeOnTheFly(const PolynomialMap& map, const MapInputs& inputs) {
  constexpr size_t kFewestProducts = 256;  // fewer stream from memory in little time
  const size_t columns = map.columns.size();
  if (!inputs.form.on_the_fly || KeepsLowParts(inputs, map.width()) ||
      map.width() < columns + kFewestProducts) {
    return false;
  }
  for (size_t j = 0; j < map.width(); ++j) {
    const Monomial& term = map.terms[j];
    if (j < columns ? term.parent >= 0 || term.factor != j : term.parent < 0) return false;
  }
  return true;
}

// Adds the columns themselves, and a block of the other terms.
absl::Status AddOnTheFly(const PolynomialMap& map, const MapInputs& inputs,
                         std::span<const Buffer<double>> factors,
                         std::vector<FeatureBlock>& blocks) {
  const auto values = std::make_shared<Matrix>(inputs.rows(), factors.size());
  std::vector<double> largest(map.width());  // a bound, which the powers of one column reach
  std::vector<ColumnProduct> products;
  for (size_t j = 0; j < map.width(); ++j) {
    const auto [parent, factor] = map.terms[j];
    if (parent < 0) {
      auto column = values->col(static_cast<Index>(j));
      std::ranges::copy(factors[j], column.begin());
      largest[j] = column.lpNorm<Eigen::Infinity>();
      continue;
    }
    products.push_back({static_cast<uint32_t>(parent), factor});
    largest[j] = largest[parent] * largest[factor];
    if (std::isfinite(largest[j])) continue;
    return InvalidArgument("feature {} overflows; rescale its columns or lower the degree",
                           Quoted(map.Label(j, inputs.names).name));
  }
  const auto doubles = Buffer<double>::View(Span(*values), values);
  blocks.emplace_back(
      DenseBlock{.width = factors.size(), .doubles = doubles, .standardized = true});
  blocks.emplace_back(DenseBlock{.width = products.size(),
                                 .doubles = doubles,
                                 .standardized = true,
                                 .products = std::move(products),
                                 .factors = factors.size()});
  return absl::OkStatus();
}

}  // namespace

double MonomialCount(size_t columns, uint32_t degree) {
  double count = 1;  // (columns + degree) choose degree, which includes the constant
  for (uint32_t k = 1; k <= degree; ++k) count = count * static_cast<double>(columns + k) / k;
  return count - 1;
}

std::vector<Monomial> AllMonomials(size_t columns, uint32_t degree) {
  std::vector<Monomial> terms;
  terms.reserve(static_cast<size_t>(MonomialCount(columns, degree)));
  for (uint32_t factor = 0; factor < columns; ++factor) terms.push_back({-1, factor});
  size_t parent = 0;
  for (uint32_t power = 2; power <= degree; ++power) {
    for (const size_t end = terms.size(); parent < end; ++parent) {
      for (uint32_t factor = terms[parent].factor; factor < columns; ++factor) {
        terms.push_back({static_cast<int32_t>(parent), factor});
      }
    }
  }
  return terms;
}

FeatureLabel PolynomialMap::Label(size_t j, ColumnNames names) const {
  std::map<uint32_t, int> powers;
  for (auto term = static_cast<int32_t>(j); term >= 0; term = terms[term].parent) {
    ++powers[terms[term].factor];
  }
  FeatureLabel label;
  for (const auto& [factor, power] : powers) {
    if (!label.columns.empty()) label.name += '*';
    label.name += names[columns[factor]];
    if (power > 1) label.name += fmt::format("^{}", power);
    label.columns.push_back(columns[factor]);
  }
  return label;
}

bool PolynomialMap::Suits(const Schema& schema) const {
  std::vector<uint8_t> degrees;
  for (const Monomial& term : terms) {
    if (term.factor >= columns.size() || term.parent < -1 || term.parent >= std::ssize(degrees)) {
      return false;
    }
    degrees.push_back(term.parent < 0 ? 1 : degrees[term.parent] + 1);
    if (degrees.back() > kMaxDegree) return false;
  }
  const auto is_number = [&](size_t c) { return HasType(schema, c, ColumnType::kNumber); };
  return !terms.empty() && means.size() == columns.size() && AllFinite(means) &&
         std::ranges::all_of(columns, is_number);
}

size_t PolynomialMap::Bytes(const MapInputs& inputs) const {
  if (IsMadeOnTheFly(*this, inputs))
    return 2 * (inputs.rows() * columns.size() + width()) * sizeof(double);
  return inputs.rows() * width() * sizeof(double) * (KeepsLowParts(inputs, width()) ? 2 : 1);
}

absl::Status PolynomialMap::Build(const MapInputs& inputs,
                                  std::vector<FeatureBlock>& blocks) const {
  std::vector<Buffer<double>> factors(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    factors[i] = FilledNumbers(inputs.column(columns[i]), means[i]);
  }
  if (IsMadeOnTheFly(*this, inputs)) return AddOnTheFly(*this, inputs, factors, blocks);
  const auto high = std::make_shared<Vector>(inputs.rows() * width());
  const auto low = std::make_shared<Vector>(KeepsLowParts(inputs, width()) ? high->size() : 0);
  const std::vector<size_t> ends = SiblingEnds(terms);
  std::atomic<bool> finite = true;
  inputs.ForRowRuns(10 * width(), [&](size_t begin, size_t end) {
    std::vector<double> cells(columns.size());
    std::vector<double> spare(width());
    for (size_t row = begin; row < end; ++row) {
      for (size_t i = 0; i < cells.size(); ++i) cells[i] = factors[i][row];
      const kernels::Precise out{high->data() + row * width(),
                                 low->size() > 0 ? low->data() + row * width() : spare.data()};
      size_t j = 0;
      for (const size_t next : ends) {
        const DoubleDouble parent = terms[j].parent < 0 ? DoubleDouble{1} : out[terms[j].parent];
        kernels::PreciseScale(parent, &cells[terms[j].factor], next - j, out.From(j));
        j = next;
      }
      if (!AllFinite(std::span(out.hi, width()))) finite = false;
    }
  });
  if (!finite) {
    const size_t at =
        std::ranges::find_if(*high, [](double x) { return !std::isfinite(x); }) - high->begin();
    return InvalidArgument(
        "feature {} overflows in row {}; rescale its columns or lower the degree",
        Quoted(Label(at % width(), inputs.names).name), inputs.RowNumber(at / width()));
  }
  blocks.emplace_back(DenseBlock{.width = width(),
                                 .doubles = Buffer<double>::View(Span(*high), high),
                                 .row_major = true,
                                 .low = Buffer<double>::View(Span(*low), low),
                                 .standardized = true});
  return absl::OkStatus();
}

absl::Status PolynomialSpec::Check() const {
  if (degrees.empty()) return InvalidArgument("a polynomial map needs a degree");
  for (const uint32_t degree : degrees) {
    if (degree >= 1 && degree <= kMaxDegree) continue;
    return InvalidArgument("a polynomial's degree must be from 1 to {}, not {}", kMaxDegree,
                           degree);
  }
  return absl::OkStatus();
}

absl::Status PolynomialSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  const uint32_t degree = degrees.front();
  if (degree == 1) {
    for (const size_t column : columns) RETURN_IF_ERROR(fitter.PlaceDefault(column));
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(fitter.ReserveExpansion(MonomialCount(columns.size(), degree)));
  return fitter.Place(columns[0], PolynomialMap{columns, fitter.MeansOf(columns),
                                                AllMonomials(columns.size(), degree)});
}

}  // namespace linserve
