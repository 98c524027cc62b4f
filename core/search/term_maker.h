#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/features/quantile_sketch.h"
#include "core/search/layout.h"
#include "core/smooth/smooth_term.h"

namespace linserve::gam {

size_t KnotCount(TermKey::Kind kind, double observations, size_t variables, size_t outputs);

// Makes terms for some of a job's rows. It chooses the knots, and keeps the margins that terms
// share. Its functions may run on many threads at once.
class TermMaker {
 public:
  // `rows` are active and rising. `job` and `layout` outlive it.
  TermMaker(const Job& job, const Layout& layout, std::vector<uint32_t> rows);

  const Job& job() const { return job_; }
  const Layout& layout() const { return layout_; }
  const std::vector<uint32_t>& rows() const { return rows_; }

  // Whether a variable takes more than one value, and whether its values recur as codes do.
  bool Varies(uint32_t variable) const;
  bool MayBeCodes(uint32_t variable) const;

  bool IsPositive(uint32_t variable) const;
  // Of a number or a time, at even steps of its rows' weight.
  std::vector<double> Percentiles(uint32_t variable) const;
  // The only margin of a term of the kind kRatio. Its axis names no column.
  const MarginalBasis& RatioMargin(const TermKey& key) const;
  Derivation RatioOf(const TermKey& key) const;
  // A variable's margin in a term of this kind.
  const MarginalBasis& MarginOf(uint32_t variable, TermKey::Kind kind) const;
  std::unique_ptr<SmoothTerm> Make(const TermKey& key) const;
  // The centres of a kept map's features, once its term is made.
  const Vector& CentersOf(uint32_t kept) const { return centers_[kept]; }

 private:
  struct LazyMargin {
    std::once_flag made;
    std::optional<MarginalBasis> margin;
  };
  struct Distribution {
    QuantileSketch sketch;
    bool has_missing = false;
    std::array<LazyMargin, 4> margins;  // by the kind of term
  };

  void Describe(const Cells& cells, TimePart part, Distribution& distribution) const;
  Axis AxisOfNumbers(const Distribution& distribution, TermKey::Kind kind) const;
  size_t KnotsOf(TermKey::Kind kind) const;
  Axis AxisOfCategory(uint32_t variable, TermKey::Kind kind) const;

  const Job& job_;
  const Layout& layout_;
  std::vector<uint32_t> rows_;
  Vector weights_;
  double observations_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<uint32_t, uint32_t>, MarginalBasis> ratios_;
  mutable std::vector<Distribution> distributions_;
  mutable std::vector<Vector> centers_;
};

}  // namespace linserve::gam
