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
      observations_(job.CountsOf(rows_).sum()),
      distributions_(layout.variables.size()),
      centers_(layout.kept.size()) {
  weights_ = (weights_ / weights_.sum()).cwiseMax(1e-200);
  ParallelFor(distributions_.size(), job.watch, [&](size_t v) {
    if (layout.variables[v].levels == nullptr)
      Describe(layout.CellsOf(v), layout.variables[v].part, distributions_[v]);
  });
}

void TermMaker::Describe(const Cells& cells, TimePart part, Distribution& distribution) const {
  std::vector<double> values(rows_.size());
  for (size_t i = 0; i < rows_.size(); ++i) {
    values[i] = AxisValue(cells, part, rows_[i]);
    distribution.has_missing |= std::isnan(values[i]);
  }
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
         sketch.values.size() >= kMinCodes &&
         static_cast<double>(sketch.values.size() * kRowsInCode) <= observations_;
}

bool TermMaker::IsPositive(uint32_t variable) const {
  const std::vector<double>& values = distributions_[variable].sketch.values;
  return !values.empty() && values[0] > 0;
}

std::vector<double> TermMaker::Percentiles(uint32_t variable) const {
  constexpr double kCount = 200;
  const QuantileSketch& sketch = distributions_[variable].sketch;
  const double total = std::accumulate(sketch.weights.begin(), sketch.weights.end(), 0.0);
  std::vector<double> percentiles;
  double below = 0;
  for (size_t i = 0; i < sketch.values.size(); ++i) {
    below += sketch.weights[i];
    percentiles.resize(std::lround(kCount * below / total), sketch.values[i]);
  }
  return percentiles;
}

// The priors decide how smooth a term is, so more knots cost only time. These counts keep the work
// on a term's table near that on its rows.
size_t KnotCount(Kind kind, double observations, size_t variables, size_t outputs) {
  // Many classes share the rows among them.
  const double root = std::cbrt(observations / std::max(1.0, static_cast<double>(outputs) / 4));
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
  axis.listed.resize(all.levels.size());
  std::iota(axis.listed.begin(), axis.listed.end(), 0);
  std::ranges::stable_sort(axis.listed, [&](size_t a, size_t b) { return counts[a] > counts[b]; });
  axis.listed.resize(kMaxLevelsInPair - 1);
  std::ranges::sort(axis.listed);
  return axis;
}

size_t TermMaker::KnotsOf(Kind kind) const {
  return KnotCount(kind, observations_, layout_.variables.size(), job_.outputs());
}

// A missing cell that training never saw is in no slot, so each term gives it its mean of zero.
Axis TermMaker::AxisOfNumbers(const Distribution& distribution, Kind kind) const {
  const size_t knots = KnotsOf(kind) - (distribution.has_missing ? 1 : 0);
  Axis axis{.points = kind == Kind::kCodes ? distribution.sketch.values
                                           : distribution.sketch.Knots(knots),
            .missing_slot = distribution.has_missing,
            .skip_missing = true};
  if (axis.points.empty()) axis.points = {0};
  return axis;
}

Derivation TermMaker::RatioOf(const TermKey& key) const {
  return {.operation = Operation::kRatio,
          .left = layout_.variables[key.first].column,
          .right = layout_.variables[key.second].column,
          .positive_divisor = true};
}

const MarginalBasis& TermMaker::RatioMargin(const TermKey& key) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = ratios_.find({key.first, key.second}); known != ratios_.end())
    return known->second;
  // A ratio that overflows leaves a curve of zeros, which the fit then drops.
  const Cells cells = Numbers{DerivedValues(RatioOf(key), layout_.inputs, "")
                                  .value_or(std::vector<double>(layout_.inputs.rows()))};
  Distribution distribution;
  Describe(cells, TimePart::kUnspecified, distribution);
  return ratios_
      .try_emplace({key.first, key.second}, AxisOfNumbers(distribution, Kind::kCurve),
                   MarginalBasis::Kind::kEigenfunctionsAndLine, cells, rows_, weights_)
      .first->second;
}

const MarginalBasis& TermMaker::MarginOf(uint32_t variable, Kind kind) const {
  const Variable& own = layout_.variables[variable];
  Distribution& distribution = distributions_[variable];
  const std::vector<double>& values = distribution.sketch.values;
  if (kind == Kind::kFinePair && values.size() < KnotsOf(Kind::kPair)) kind = Kind::kPair;
  LazyMargin& lazy = distribution.margins.at(static_cast<size_t>(kind));
  std::call_once(lazy.made, [&] {
    const Cells& cells = layout_.inputs.column(own.column).cells;
    if (own.levels != nullptr) {
      lazy.margin.emplace(AxisOfCategory(variable, kind), MarginalBasis::Kind::kSlots, cells, rows_,
                          weights_);
      return;
    }
    Axis axis = AxisOfNumbers(distribution, kind);
    axis.column = own.column;
    axis.part = own.part;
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
    return MakeLinearTerm(x.Sample(rows_), weights_, !layout_.kept[key.first].orderings.empty(),
                          centers_[key.first]);
  }
  if (key.kind == Kind::kRatio) return MakeTableTerm(RatioMargin(key), nullptr, rows_.size());
  return MakeTableTerm(MarginOf(key.first, key.kind),
                       key.is_pair() ? &MarginOf(key.second, key.kind) : nullptr, rows_.size());
}

}  // namespace linserve::gam
