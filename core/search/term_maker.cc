#include "core/search/term_maker.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "core/linalg/parallel.h"

namespace linserve::gam {
namespace {

using Kind = TermKey::Kind;

constexpr size_t kMaxCodes = 16'384;
// Rarer levels than so many have too few rows for a curve of their own.
constexpr size_t kMaxLevelsInPair = 128;

}  // namespace

TermMaker::TermMaker(const Job& job, const Layout& layout, std::vector<uint32_t> rows)
    : job_(job),
      layout_(layout),
      rows_(std::move(rows)),
      weights_(job.responses.weights(std::span(rows_))),
      distributions_(layout.variables.size()),
      centers_(layout.kept.size()) {
  weights_ = (weights_ / weights_.sum()).cwiseMax(1e-200);
  ParallelFor(distributions_.size(), job.watch, [&](size_t v) {
    if (layout.variables[v].levels == nullptr) Describe(layout.variables[v], distributions_[v]);
  });
}

void TermMaker::Describe(const Variable& variable, Distribution& distribution) const {
  const Cells& cells = layout_.inputs.column(variable.column).cells;
  std::vector<double> values(rows_.size());
  for (size_t i = 0; i < rows_.size(); ++i) {
    values[i] = AxisValue(cells, variable.part, rows_[i]);
    // The mean is used only if no cell is missing.
    distribution.has_missing |= std::isnan(values[i]);
    distribution.mean += weights_[static_cast<Index>(i)] * values[i];
  }
  if (!std::isfinite(distribution.mean)) distribution.mean = 0;
  distribution.sketch = QuantileSketch::Of(values, Span(weights_), kMaxCodes);
}

bool TermMaker::Varies(uint32_t variable) const {
  if (const Axis* levels = layout_.variables[variable].levels) return levels->slots() > 1;
  const Distribution& own = distributions_[variable];
  return own.sketch.values.size() > (own.has_missing ? 0 : 1);
}

bool TermMaker::MayBeCodes(uint32_t variable) const {
  // Fewer values than the first are all within a curve's reach, and each needs a few rows.
  constexpr size_t kMinCodes = 8;
  constexpr size_t kRowsInCode = 4;
  const QuantileSketch& sketch = distributions_[variable].sketch;
  return layout_.variables[variable].direction == 0 && sketch.shift == 0 &&
         sketch.values.size() >= kMinCodes && sketch.values.size() * kRowsInCode <= rows_.size();
}

// The priors decide how smooth a term is, so more knots cost only time. These counts keep the work
// on a term's table near that on its rows.
size_t KnotCount(Kind kind, size_t rows, size_t variables) {
  const double root = std::cbrt(static_cast<double>(rows));
  const double wide = 8192.0 / static_cast<double>(variables);
  const double count = kind == Kind::kCurve  ? std::min({4 * root, 192.0, wide})
                       : kind == Kind::kPair ? std::min(2 * root, 32.0)
                                             : std::min(3 * root, 96.0);
  return 8 * std::max<size_t>(1, std::lround(count / 8));
}

Axis TermMaker::AxisOfCategory(uint32_t variable, Kind kind) const {
  const Axis& all = *layout_.variables[variable].levels;
  Axis axis = all;
  if (kind == Kind::kCurve || all.levels.size() <= kMaxLevelsInPair) return axis;
  std::vector<size_t> counts(all.slots() + 1);
  const uint32_t* slots = MarginOf(variable, Kind::kCurve).positions();
  for (size_t i = 0; i < rows_.size(); ++i) ++counts[slots[i]];
  std::vector<size_t> order(all.levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return counts[a] > counts[b]; });
  order.resize(kMaxLevelsInPair);
  std::ranges::sort(order);
  std::vector<std::string> names;
  names.reserve(order.size());
  for (const size_t level : order) names.push_back(all.levels.entries()[level]);
  axis.levels = Vocabulary(std::move(names));
  return axis;
}

const MarginalBasis& TermMaker::MarginOf(uint32_t variable, Kind kind) const {
  const Variable& own = layout_.variables[variable];
  Distribution& distribution = distributions_[variable];
  const std::vector<double>& values = distribution.sketch.values;
  const auto knots_of = [&](Kind any) {
    return KnotCount(any, rows_.size(), layout_.variables.size());
  };
  if (kind == Kind::kFinePair && values.size() < knots_of(Kind::kPair)) kind = Kind::kPair;
  LazyMargin& lazy = distribution.margins.at(static_cast<size_t>(kind));
  std::call_once(lazy.made, [&] {
    const Cells& cells = layout_.inputs.column(own.column).cells;
    if (own.levels != nullptr) {
      lazy.margin.emplace(AxisOfCategory(variable, kind), MarginalBasis::Kind::kSlots, cells, rows_,
                          weights_);
      return;
    }
    const size_t knots = knots_of(kind) - (distribution.has_missing ? 1 : 0);
    Axis axis{.column = own.column,
              .part = own.part,
              .points = kind == Kind::kCodes ? values : distribution.sketch.Knots(knots),
              .missing_slot = distribution.has_missing,
              .fill = distribution.mean};
    if (axis.points.empty()) axis.points = {0};
    const MarginalBasis::Kind basis = kind == Kind::kCodes ? MarginalBasis::Kind::kSlots
                                      : kind == Kind::kCurve
                                          ? MarginalBasis::Kind::kEigenfunctionsAndLine
                                          : MarginalBasis::Kind::kEigenfunctions;
    lazy.margin.emplace(std::move(axis), basis, cells, rows_, weights_);
  });
  return *lazy.margin;  // NOLINT(bugprone-unchecked-optional-access): call_once has filled it
}

std::unique_ptr<SmoothTerm> TermMaker::Make(const TermKey& key) const {
  if (key.kind == Kind::kKept) {
    const DesignMatrix x(layout_.kept[key.first].blocks, rows_, false, job_.watch);
    return MakeLinearTerm(x.Sample(rows_), weights_, centers_[key.first]);
  }
  return MakeTableTerm(MarginOf(key.first, key.kind),
                       key.is_pair() ? &MarginOf(key.second, key.kind) : nullptr, rows_.size());
}

}  // namespace linserve::gam
