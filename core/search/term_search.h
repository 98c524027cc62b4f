#pragma once

#include <cstdint>
#include <vector>

#include "core/search/term_maker.h"
#include "core/smooth/additive_fit.h"
#include "core/smooth/evidence.h"

namespace linserve::gam {

// Terms and their priors, from which a fit to other rows can start.
struct Plan {
  struct Entry {
    TermKey key;
    Vector variances;
    double effective_df = 0;
  };
  std::vector<Entry> terms;
  RowLoss::Noise noise;
};

// Whether the variables are so many that only those with evidence get a curve.
bool SelectsCurves(size_t variables, size_t rows);

// The loss of some of the job's rows, in their order.
RowLoss LossOfRows(const Job& job, std::span<const uint32_t> rows);

// Finds and fits the smooth terms of a model on some of a job's rows.
class TermSearch {
 public:
  TermSearch(const Job& job, const Layout& layout, std::vector<uint32_t> rows);

  // One of these two comes first. Each gives kResourceExhausted if the terms do not fit in memory.
  absl::Status FitCurves();
  absl::Status Adopt(const Plan& plan);
  // Learns the variances again, as after a change of rows.
  absl::Status Relearn();
  // Adds the pairs that the residuals call for, and learns all variances again. Returns whether
  // there were any.
  absl::StatusOr<bool> AddPairs();
  absl::Status Finish();
  // After that: lets the curves' bands allow for the other terms.
  void WidenBands(int batches) { fit_.SampleCouplings(batches); }

  Plan plan() const;
  const TermMaker& maker() const { return maker_; }
  const AdditiveFit& fit() const { return fit_; }
  // Of the fit's terms after the intercept.
  const std::vector<TermKey>& keys() const { return keys_; }

 private:
  struct Screened {
    TermKey key;
    Evidence evidence;
  };

  // With the greatest evidence first.
  std::vector<Screened> Screen(const std::vector<TermKey>& candidates);
  void AppendCurve(uint32_t variable, std::vector<Plan::Entry>& entries) const;
  absl::Status SelectCurves();
  absl::Status Add(const std::vector<Plan::Entry>& entries);
  // For the present terms, `more` of them, and the margins of as many as `more_terms`.
  absl::Status Reserve(size_t more_terms, std::span<const std::unique_ptr<SmoothTerm>> more = {});
  // With the number of pairs that they were picked from.
  std::pair<std::vector<TermKey>, double> PairCandidates();
  // Puts the curve of a ratio in the place of each pair, from `first` on, that follows one.
  absl::Status FindRatios(size_t first);
  Matrix EffectsOfPair(const TermKey& pair, size_t rows) const;
  // Drops the weakest terms until there are no more than the spec allows.
  void KeepToMaxTerms();
  void Drop(size_t term);
  void DropIdleTerms();

  const Job& job_;
  MemoryClaim memory_ = ClaimOn(&job_.watch);
  TermMaker maker_;
  AdditiveFit fit_;
  std::vector<TermKey> keys_;
  std::vector<TermKey> dropped_;
};

}  // namespace linserve::gam
