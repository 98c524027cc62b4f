#include "core/search/term_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/design/design.h"
#include "core/design/orderings.h"
#include "core/linalg/parallel.h"
#include "core/search/ratios.h"
#include "core/search/search_memory.h"
#include "core/search/wide_pairs.h"

namespace linserve::gam {
namespace {

// Screening costs as many passes as there are pairs: 780 among so many variables.
constexpr size_t kMaxPairedVariables = 40;
// A coarser screen covers so many.
constexpr size_t kMaxScreenedVariables = 500;
// With fewer rows a variable, the curves' own variances fit the noise: 600 columns of 1,000 rows
// left no residual at all. Curves must then earn their place as pairs do.
constexpr size_t kMinRowsInCurve = 25;
// These bound the time of a fit and of a prediction. A pair has a table for each output.
constexpr size_t kMaxPairs = 64;
constexpr size_t kMaxPairTables = 400;
// In nats. A pair that gains so much has the rows to support detail.
constexpr double kGainOfFinePair = 100;

bool HasCodesAfter(const std::vector<TermKey>& keys, size_t t) {
  return t + 1 < keys.size() && keys[t + 1].kind == TermKey::Kind::kCodes;
}

bool SameVariables(const TermKey& a, const TermKey& b) {
  return a.is_pair() && b.is_pair() && a.first == b.first && a.second == b.second;
}

}  // namespace

bool SelectsCurves(size_t variables, size_t rows) {
  return variables > kMaxPairedVariables && variables * kMinRowsInCurve > rows;
}

RowLoss LossOfRows(const Job& job, std::span<const uint32_t> rows) {
  return {job.family(), ResponsesOf(job, rows, job.responses.weights(rows).sum()),
          job.CountsOf(rows), static_cast<Index>(job.outputs())};
}

TermSearch::TermSearch(const Job& job, const Layout& layout, std::vector<uint32_t> rows)
    : job_(job),
      maker_(job, layout, std::move(rows)),
      fit_(WorkingRows(LossOfRows(job, maker_.rows()), job.watch), job.watch) {}

absl::Status TermSearch::Reserve(size_t more_terms,
                                 std::span<const std::unique_ptr<SmoothTerm>> more) {
  const Layout& layout = maker_.layout();
  const size_t variables = layout.variables.size();
  // A variable has up to four margins, and a term brings at most two.
  const size_t margins = std::min(4 * variables, 2 * (keys_.size() + more_terms)) +
                         std::min(variables, kMaxPairedVariables);
  SearchSize size{.rows = 1.0 * maker_.rows().size(),
                  .variables = 1.0 * variables,
                  .margins = 1.0 * margins,
                  .kept_maps = 1.0 * layout.kept.size()};
  for (const FittedTerm& fitted : fit_.terms())
    size.AddTerm(fitted.term->size(), fitted.term->has_gram());
  for (const auto& term : more) size.AddTerm(term->size(), term->has_gram());
  return job_.Reserve(memory_, static_cast<size_t>(size.coordinates), SearchBytes(job_, size));
}

absl::Status TermSearch::Add(const std::vector<Plan::Entry>& entries) {
  RETURN_IF_ERROR(Reserve(entries.size()));
  std::vector<std::unique_ptr<SmoothTerm>> terms(entries.size());
  ParallelFor(entries.size(), job_.watch,
              [&](size_t t) { terms[t] = maker_.Make(entries[t].key); });
  RETURN_IF_ERROR(job_.Alive());
  RETURN_IF_ERROR(Reserve(entries.size(), terms));
  for (size_t t = 0; t < entries.size(); ++t) {
    RETURN_IF_ERROR(job_.Alive());
    const TermKey& key = entries[t].key;
    FittedTerm fitted{.term = std::move(terms[t]),
                      .variances = entries[t].variances,
                      .effective_df = entries[t].effective_df};
    if (fitted.variances.size() == 0) {
      const double start = key.kind == TermKey::Kind::kCodes ? 1e-3 : 0.02;
      fitted.variances = Vector::Constant(fitted.term->shapes().cols(), start);
    }
    if (key.kind == TermKey::Kind::kCurve) {
      const MarginalBasis& margin = maker_.MarginOf(key.first, key.kind);
      fitted.constraints = Differences(
          margin.basis(),
          OrderingsOfTable(job_.spec().features, {{&margin.axis()}}, maker_.layout().inputs.names));
    }
    if (key.kind == TermKey::Kind::kKept && fitted.term->has_gram()) {
      const Matrix each = Matrix::Identity(fitted.term->size(), fitted.term->size());
      fitted.constraints = Differences(fitted.term->FeatureCoefficients(each),
                                       maker_.layout().kept[key.first].orderings);
    }
    fit_.Add(std::move(fitted), uint64_t{key.first} << 35 | uint64_t{key.second} << 3 |
                                    static_cast<uint64_t>(key.kind));
    keys_.push_back(key);
  }
  return absl::OkStatus();
}

void TermSearch::AppendCurve(uint32_t variable, std::vector<Plan::Entry>& entries) const {
  if (maker_.layout().variables[variable].has_own_map) return;
  entries.push_back({{TermKey::Kind::kCurve, variable}});
  if (maker_.MayBeCodes(variable)) entries.push_back({{TermKey::Kind::kCodes, variable}});
}

absl::Status TermSearch::FitCurves() {
  const size_t variables = maker_.layout().variables.size();
  const bool wide = SelectsCurves(variables, maker_.rows().size());
  std::vector<Plan::Entry> entries;
  for (uint32_t v = 0; v < variables; ++v) {
    if (!wide || maker_.layout().variables[v].is_control) AppendCurve(v, entries);
  }
  for (uint32_t m = 0; m < maker_.layout().kept.size(); ++m) {
    entries.push_back({{TermKey::Kind::kKept, m}});
  }
  RETURN_IF_ERROR(Add(entries));
  fit_.Learn(6);
  if (wide) RETURN_IF_ERROR(SelectCurves());
  DropIdleTerms();
  KeepToMaxTerms();
  return job_.Alive();
}

std::vector<TermSearch::Screened> TermSearch::Screen(const std::vector<TermKey>& candidates) {
  std::vector<Screened> screened(candidates.size());
  const OutputRows residuals = fit_.Residuals();
  ParallelFor(candidates.size(), job_.watch, [&](size_t c) {
    screened[c] = {candidates[c], EvidenceFor(*maker_.Make(candidates[c]), residuals, fit_.rows())};
  });
  std::ranges::stable_sort(screened, {}, [](const Screened& one) { return -one.evidence.gain; });
  return screened;
}

// By chance the k-th best of n candidates gains about ln(n / k).
absl::Status TermSearch::SelectCurves() {
  constexpr int kMaxRounds = 6;
  const size_t variables = maker_.layout().variables.size();
  RETURN_IF_ERROR(Reserve(variables));
  std::vector<TermKey> candidates;
  candidates.reserve(variables);
  for (uint32_t v = 0; v < variables; ++v) {
    if (!maker_.layout().variables[v].is_control) candidates.push_back({TermKey::Kind::kCurve, v});
  }
  for (int round = 0; round < kMaxRounds; ++round) {
    const size_t most = 2 * (variables - candidates.size()) + 16;
    std::vector<Plan::Entry> entries;
    for (const Screened& one : Screen(candidates)) {
      const size_t rank = variables - candidates.size() + 1;
      const double bar = std::log(static_cast<double>(variables) / static_cast<double>(rank)) + 1;
      if (rank > most || (rank > 1 && !(one.evidence.gain > bar))) break;
      AppendCurve(one.key.first, entries);
      std::erase(candidates, one.key);
    }
    if (entries.empty()) break;
    RETURN_IF_ERROR(Add(entries));
    fit_.Learn(4);
  }
  return absl::OkStatus();
}

absl::Status TermSearch::Adopt(const Plan& plan) {
  std::vector<Plan::Entry> entries = plan.terms;
  // More rows may have too many distinct values to tell apart.
  std::erase_if(entries, [&](const Plan::Entry& entry) {
    return entry.key.kind == TermKey::Kind::kCodes && !maker_.MayBeCodes(entry.key.first);
  });
  fit_.SetNoise(plan.noise);
  return Add(entries);
}

absl::Status TermSearch::Relearn() {
  fit_.Learn(3);
  DropIdleTerms();
  KeepToMaxTerms();
  return job_.Alive();
}

absl::Status TermSearch::Finish() {
  fit_.Finish();
  return job_.Alive();
}

void TermSearch::Drop(size_t term) {
  keys_.erase(keys_.begin() + static_cast<std::ptrdiff_t>(term));
  fit_.Remove(term + 1);
}

void TermSearch::DropIdleTerms() {
  // A term with fewer effective parameters has been all but switched off by its own prior.
  constexpr double kIdleDf = 0.3;
  for (size_t t = keys_.size(); t-- > 0;) {
    const bool optional =
        keys_[t].kind != TermKey::Kind::kCurve && keys_[t].kind != TermKey::Kind::kKept;
    if (!optional || fit_.terms()[t + 1].effective_df >= kIdleDf) continue;
    dropped_.push_back(keys_[t]);
    Drop(t);
  }
}

void TermSearch::KeepToMaxTerms() {
  using enum TermKey::Kind;
  const auto count = [&] {
    return keys_.size() - std::ranges::count(keys_, kCodes, &TermKey::kind);
  };
  const size_t limit = maker_.layout().max_terms;
  while (count() > limit && !job_.watch.Cancelled()) {
    // A dropped term's work passes to those like it, so each round drops only a third of the
    // excess.
    for (const size_t wanted = count() - (count() - limit + 2) / 3; count() > wanted;) {
      std::vector<double> strengths(keys_.size(), HUGE_VAL);
      for (size_t t = 0; t < keys_.size(); ++t) {
        if (keys_[t].kind == kKept || keys_[t].kind == kCodes ||
            maker_.layout().variables[keys_[t].first].is_control)
          continue;
        strengths[t] = fit_.terms()[t + 1].Strength() - fit_.terms()[t + 1].effective_df;
        if (HasCodesAfter(keys_, t)) strengths[t] += fit_.terms()[t + 2].Strength();
      }
      const size_t weakest = std::ranges::min_element(strengths) - strengths.begin();
      if (HasCodesAfter(keys_, weakest)) Drop(weakest + 1);
      dropped_.push_back(keys_[weakest]);
      Drop(weakest);
    }
    fit_.Learn(1);
  }
}

// All pairs among the variables that explain most, and the most promising among the others. A
// variable with a direction is in no smooth pair, which could undo it.
std::pair<std::vector<TermKey>, double> TermSearch::PairCandidates() {
  const Layout& layout = maker_.layout();
  std::vector<double> strengths(layout.variables.size());
  for (size_t t = 0; t < keys_.size(); ++t) {
    if (keys_[t].kind == TermKey::Kind::kKept) continue;
    strengths[keys_[t].first] += fit_.terms()[t + 1].Strength();
    if (keys_[t].is_pair()) strengths[keys_[t].second] += fit_.terms()[t + 1].Strength();
  }
  std::vector<uint32_t> chosen;
  for (uint32_t v = 0; v < layout.variables.size(); ++v) {
    if (layout.variables[v].has_own_map) strengths[v] = HUGE_VAL;
    if (layout.variables[v].direction == 0 && maker_.Varies(v)) chosen.push_back(v);
  }
  std::ranges::stable_sort(chosen, [&](size_t a, size_t b) { return strengths[a] > strengths[b]; });
  chosen.resize(std::min(chosen.size(), kMaxScreenedVariables));
  const auto pool = static_cast<double>(chosen.size() * chosen.size() - chosen.size()) / 2;
  std::vector<TermKey> candidates;
  if (chosen.size() > kMaxPairedVariables) {
    candidates = PromisingPairs(job_, layout, chosen, maker_.rows(), fit_.Residuals(), fit_.rows());
    chosen.resize(kMaxPairedVariables);
  }
  std::ranges::sort(chosen);
  std::erase_if(candidates, [&](const TermKey& key) {
    return std::ranges::binary_search(chosen, key.first) &&
           std::ranges::binary_search(chosen, key.second);
  });
  for (size_t a = 0; a < chosen.size(); ++a) {
    for (size_t b = a + 1; b < chosen.size(); ++b) {
      if (layout.MayInteract(chosen[a], chosen[b]))
        candidates.push_back({TermKey::Kind::kPair, chosen[a], chosen[b]});
    }
  }
  std::erase_if(candidates, [&](const TermKey& key) {
    const auto same = [&](const TermKey& other) { return SameVariables(key, other); };
    return std::ranges::any_of(keys_, same) || std::ranges::any_of(dropped_, same);
  });
  return {std::move(candidates), pool};
}

// What a pair and its two curves add to the scores of the first rows.
Matrix TermSearch::EffectsOfPair(const TermKey& pair, size_t rows) const {
  Matrix effects(rows, job_.outputs());
  for (Index k = 0; k < effects.cols(); ++k) {
    LaneArray scores(rows);
    for (size_t t = 0; t < keys_.size(); ++t) {
      const bool own_curve = keys_[t].kind <= TermKey::Kind::kCodes &&
                             (keys_[t].first == pair.first || keys_[t].first == pair.second);
      if (keys_[t] != pair && !own_curve) continue;
      const FittedTerm& fitted = fit_.terms()[t + 1];
      fitted.term->AddScores(fitted.term->Expand(fitted.coordinates.middleCols(kLanes * k, kLanes)),
                             0, rows, scores.data());
    }
    for (Index i = 0; i < effects.rows(); ++i) effects(i, k) = scores[i][0];
  }
  return effects;
}

absl::Status TermSearch::FindRatios(size_t first) {
  constexpr size_t kMaxRows = 5000;
  const Layout& layout = maker_.layout();
  std::vector<Plan::Entry> entries;
  for (size_t t = keys_.size(); t-- > first && !job_.watch.Cancelled();) {
    const TermKey pair = keys_[t];
    if (!pair.is_pair() || !layout.variables[pair.first].is_number ||
        !layout.variables[pair.second].is_number)
      continue;
    const TermKey ratio = maker_.IsPositive(pair.second)
                              ? TermKey{TermKey::Kind::kRatio, pair.first, pair.second}
                              : TermKey{TermKey::Kind::kRatio, pair.second, pair.first};
    if (!maker_.IsPositive(ratio.second) ||
        std::ranges::count(keys_, ratio) + std::ranges::count(dropped_, ratio) > 0 ||
        !FollowsRatio(layout.CellsOf(ratio.first), layout.CellsOf(ratio.second), maker_.rows(),
                      EffectsOfPair(pair, std::min(kMaxRows, maker_.rows().size())))) {
      continue;
    }
    entries.push_back({ratio});
    // The pair may come back for what the ratio leaves.
    Drop(t);
  }
  if (entries.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Add(entries));
  fit_.Learn(2);
  return Relearn();
}

absl::StatusOr<bool> TermSearch::AddPairs() {
  const size_t most_pairs = std::min(kMaxPairs, kMaxPairTables / job_.outputs());
  const size_t pairs = std::ranges::count_if(keys_, &TermKey::is_pair);
  if (pairs >= most_pairs || maker_.layout().max_order < 2) return false;
  RETURN_IF_ERROR(Reserve(0));
  const auto [candidates, pool] = PairCandidates();
  std::vector<Screened> best = Screen(candidates);
  // Pairs overlap, so a few are added at a time: the strong ones take the others' evidence away.
  best.resize(std::min({best.size(), most_pairs - pairs, 6 + pairs / 2}));
  std::vector<Plan::Entry> entries;
  for (const Screened& one : best) {
    // By chance the best of n candidates gains about ln n. Each pair that is found makes it
    // likelier that the next is real too, and lowers the bar.
    const auto rank = static_cast<double>(pairs + entries.size() + 1);
    const double bar = std::log(pool / (rank * rank)) + 2.5;
    if (!(one.evidence.gain > std::max(bar, 0.5))) break;
    entries.push_back({one.key, one.evidence.variances});
    if (one.evidence.gain > kGainOfFinePair) entries.back().key.kind = TermKey::Kind::kFinePair;
  }
  RETURN_IF_ERROR(job_.Alive());
  if (entries.empty()) return false;
  RETURN_IF_ERROR(Add(entries));
  RETURN_IF_ERROR(Relearn());
  RETURN_IF_ERROR(FindRatios(keys_.size() - std::min(keys_.size(), entries.size())));
  return true;
}

Plan TermSearch::plan() const {
  Plan plan{.noise = fit_.rows().loss().noise()};
  for (size_t t = 0; t < keys_.size(); ++t) {
    plan.terms.push_back(
        {keys_[t], fit_.terms()[t + 1].variances, fit_.terms()[t + 1].effective_df});
  }
  return plan;
}

}  // namespace linserve::gam
