#include "core/features/quantile_sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include <absl/container/flat_hash_map.h>

namespace linserve {
namespace {

struct SketchCell {
  double least = HUGE_VAL;
  double weight = 0;
};

// Keys rise with the values.
uint64_t SketchKey(double value, uint32_t shift) {
  const auto bits = std::bit_cast<uint64_t>(value);
  return (bits >> 63 == 0 ? bits | uint64_t{1} << 63 : ~bits) >> shift;
}

// Makes `cells`, none of which straddles a cell of the sketch's shift, the content of the sketch.
void SetCells(std::vector<SketchCell> cells, size_t capacity, QuantileSketch& sketch) {
  std::ranges::stable_sort(cells, {}, &SketchCell::least);
  const auto starts_cell = [&](size_t i) {
    return i == 0 ||
           SketchKey(cells[i].least, sketch.shift) != SketchKey(cells[i - 1].least, sketch.shift);
  };
  for (;; ++sketch.shift) {
    size_t used = 0;
    for (size_t i = 0; i < cells.size(); ++i) used += starts_cell(i) ? 1 : 0;
    if (used <= capacity) break;
  }
  sketch.values.clear();
  sketch.weights.clear();
  for (size_t i = 0; i < cells.size(); ++i) {
    if (starts_cell(i)) {
      sketch.values.push_back(cells[i].least);
      sketch.weights.push_back(0);
    }
    sketch.weights.back() += cells[i].weight;
  }
}

// The weight c for which the weights, each cut to at most c, add up to `parts` times c.
double WeightCap(std::vector<double> weights, size_t parts) {
  std::ranges::sort(weights);
  std::vector<double> sums(weights.size());
  std::partial_sum(weights.begin(), weights.end(), sums.begin());
  size_t last = weights.size() - 1;
  for (; parts > 1 && weights[last] * static_cast<double>(parts) > sums[last]; --parts) --last;
  return sums[last] / static_cast<double>(parts);
}

}  // namespace

QuantileSketch QuantileSketch::Of(std::span<const double> values, std::span<const double> weights,
                                  size_t capacity) {
  QuantileSketch sketch;
  absl::flat_hash_map<uint64_t, SketchCell> open;
  const auto settle = [&] {
    std::vector<SketchCell> cells;
    cells.reserve(open.size());
    for (const auto& entry : open) cells.push_back(entry.second);
    SetCells(std::move(cells), capacity, sketch);
  };
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] == 0 || std::isnan(values[row])) continue;
    const double value = values[row] + 0.0;  // -0 becomes 0
    sketch.most = open.empty() ? value : std::max(sketch.most, value);
    SketchCell& cell = open[SketchKey(value, sketch.shift)];
    cell = {std::min(cell.least, value), cell.weight + weights[row]};
    if (open.size() <= 2 * capacity) continue;
    settle();
    open.clear();
    for (size_t i = 0; i < sketch.values.size(); ++i) {
      open[SketchKey(sketch.values[i], sketch.shift)] = {sketch.values[i], sketch.weights[i]};
    }
  }
  settle();
  return sketch;
}

void QuantileSketch::Merge(const QuantileSketch& other) {
  if (other.values.empty()) return;
  most = values.empty() ? other.most : std::max(most, other.most);
  shift = std::max(shift, other.shift);
  std::vector<SketchCell> cells;
  for (const QuantileSketch* part : {static_cast<const QuantileSketch*>(this), &other}) {
    for (size_t i = 0; i < part->values.size(); ++i) {
      cells.push_back({part->values[i], part->weights[i]});
    }
  }
  SetCells(std::move(cells), kUsualCapacity, *this);
}

bool QuantileSketch::IsSound() const {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto is_weight = [](double weight) { return weight > 0 && std::isfinite(weight); };
  return shift < 64 && values.size() == weights.size() && values.size() <= kUsualCapacity &&
         std::ranges::all_of(values, is_finite) && std::ranges::all_of(weights, is_weight) &&
         std::ranges::adjacent_find(values, std::greater_equal()) == values.end() &&
         std::isfinite(most) && (values.empty() || most >= values.back());
}

std::vector<double> QuantileSketch::Knots(size_t count) const {
  if (values.size() <= count && shift == 0) return values;
  if (values.empty()) return {};
  const double cap = WeightCap(weights, std::min(count, values.size()));
  // A cell stands at the middle of its weight, and the knots are evenly spread over those places.
  std::vector<double> places(values.size());
  for (size_t i = 1; i < places.size(); ++i) {
    places[i] = places[i - 1] + (std::min(weights[i - 1], cap) + std::min(weights[i], cap)) / 2;
  }
  std::vector<double> knots = {values.front()};
  size_t i = 0;
  for (size_t k = 1; k + 1 < count; ++k) {
    const double place = places.back() * static_cast<double>(k) / static_cast<double>(count - 1);
    while (i + 1 < places.size() && places[i + 1] - place < place - places[i]) ++i;
    if (values[i] > knots.back()) knots.push_back(values[i]);
  }
  if (most > knots.back()) knots.push_back(most);
  return knots;
}

std::vector<double> QuantileSketch::Edges(size_t bins) const {
  const double part = std::reduce(weights.begin(), weights.end()) / static_cast<double>(bins);
  std::vector<double> edges;
  double below = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    // An edge lies where the middles of two neighbouring cells fall in different parts.
    const double before = std::floor((below + weights[i - 1] / 2) / part);
    below += weights[i - 1];
    if (std::floor((below + weights[i] / 2) / part) > before) edges.push_back(values[i]);
  }
  return edges;
}

}  // namespace linserve
