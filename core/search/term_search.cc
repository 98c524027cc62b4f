#include "core/search/term_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/design/design.h"
#include "core/design/orderings.h"
#include "core/linalg/parallel.h"
#include "core/search/search_memory.h"

namespace linserve::gam {
namespace {

// Screening costs as many passes as there are pairs: 780 among so many variables.
constexpr size_t kMaxPairedVariables = 40;
// With fewer rows a variable, the curves' own variances fit the noise: 600 columns of 1,000 rows
// left no residual at all. Curves must then earn their place as pairs do.
constexpr size_t kMinRowsInCurve = 25;
// These bound the time of a fit and of a prediction. A pair has a table for each output.
constexpr size_t kMaxPairs = 64;
constexpr size_t kMaxPairTables = 400;
// In nats. A pair that gains so much has the rows to support detail.
constexpr double kGainOfFinePair = 100;

bool SameVariables(const TermKey& a, const TermKey& b) {
  return a.is_pair() && b.is_pair() && a.first == b.first && a.second == b.second;
}

}  // namespace

bool SelectsCurves(size_t variables, size_t rows) {
  return variables > kMaxPairedVariables && variables * kMinRowsInCurve > rows;
}

TermSearch::TermSearch(const Job& job, const Layout& layout, std::vector<uint32_t> rows)
    : job_(job),
      maker_(job, layout, std::move(rows)),
      fit_(WorkingRows(job.family(),
                       ResponsesOf(job, maker_.rows(),
                                   job.responses.weights(std::span(maker_.rows())).sum()),
                       static_cast<Index>(job.outputs()), job.watch),
           job.watch) {}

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
    fit_.Add(std::move(fitted), uint64_t{key.first} << 35 | uint64_t{key.second} << 3 |
                                    static_cast<uint64_t>(key.kind));
    keys_.push_back(key);
  }
  return absl::OkStatus();
}

void TermSearch::AppendCurve(uint32_t variable, std::vector<Plan::Entry>& entries) const {
  entries.push_back({{TermKey::Kind::kCurve, variable}});
  if (maker_.MayBeCodes(variable)) entries.push_back({{TermKey::Kind::kCodes, variable}});
}

absl::Status TermSearch::FitCurves() {
  const size_t variables = maker_.layout().variables.size();
  const bool wide = SelectsCurves(variables, maker_.rows().size());
  std::vector<Plan::Entry> entries;
  for (uint32_t v = 0; !wide && v < variables; ++v) AppendCurve(v, entries);
  for (uint32_t m = 0; m < maker_.layout().kept.size(); ++m) {
    entries.push_back({{TermKey::Kind::kKept, m}});
  }
  RETURN_IF_ERROR(Add(entries));
  fit_.Learn(6);
  if (wide) RETURN_IF_ERROR(SelectCurves());
  DropIdleTerms();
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
  for (uint32_t v = 0; v < variables; ++v) candidates.push_back({TermKey::Kind::kCurve, v});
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
  fit_.SetNoiseShare(plan.noise_share);
  return Add(entries);
}

absl::Status TermSearch::Relearn() {
  fit_.Learn(3);
  DropIdleTerms();
  return job_.Alive();
}

absl::Status TermSearch::Finish() {
  fit_.Finish();
  return job_.Alive();
}

void TermSearch::DropIdleTerms() {
  // A term with fewer effective parameters has been all but switched off by its own prior.
  constexpr double kIdleDf = 0.3;
  for (size_t t = keys_.size(); t-- > 0;) {
    const bool optional = keys_[t].is_pair() || keys_[t].kind == TermKey::Kind::kCodes;
    if (!optional || fit_.terms()[t + 1].effective_df >= kIdleDf) continue;
    dropped_.push_back(keys_[t]);
    keys_.erase(keys_.begin() + static_cast<std::ptrdiff_t>(t));
    fit_.Remove(t + 1);
  }
}

// Among the variables that explain most. One with a direction is in no pair, which could undo it.
std::vector<TermKey> TermSearch::PairCandidates() const {
  const std::vector<Variable>& variables = maker_.layout().variables;
  std::vector<double> strengths(variables.size());
  for (size_t t = 0; t < keys_.size(); ++t) {
    const FittedTerm& fitted = fit_.terms()[t + 1];
    if (keys_[t].kind == TermKey::Kind::kKept) continue;
    strengths[keys_[t].first] +=
        fitted.Solution().cwiseAbs2().cwiseProduct(fitted.information).sum();
  }
  std::vector<uint32_t> chosen;
  for (uint32_t v = 0; v < variables.size(); ++v) {
    if (variables[v].direction == 0 && maker_.Varies(v)) chosen.push_back(v);
  }
  std::ranges::stable_sort(chosen, [&](size_t a, size_t b) { return strengths[a] > strengths[b]; });
  chosen.resize(std::min(chosen.size(), kMaxPairedVariables));
  std::ranges::sort(chosen);
  std::vector<TermKey> candidates;
  for (size_t a = 0; a < chosen.size(); ++a) {
    for (size_t b = a + 1; b < chosen.size(); ++b) {
      const TermKey key{TermKey::Kind::kPair, chosen[a], chosen[b]};
      const auto same = [&](const TermKey& other) { return SameVariables(key, other); };
      if (std::ranges::none_of(keys_, same) && std::ranges::none_of(dropped_, same)) {
        candidates.push_back(key);
      }
    }
  }
  return candidates;
}

absl::StatusOr<bool> TermSearch::AddPairs() {
  const size_t most_pairs = std::min(kMaxPairs, kMaxPairTables / job_.outputs());
  const size_t pairs = std::ranges::count_if(keys_, &TermKey::is_pair);
  if (pairs >= most_pairs) return false;
  const std::vector<TermKey> candidates = PairCandidates();
  std::vector<Screened> best = Screen(candidates);
  // Pairs overlap, so a few are added at a time: the strong ones take the others' evidence away.
  best.resize(std::min({best.size(), most_pairs - pairs, 6 + pairs / 2}));
  std::vector<Plan::Entry> entries;
  for (const Screened& one : best) {
    // By chance the best of n candidates gains about ln n. Each pair that is found makes it
    // likelier that the next is real too, and lowers the bar.
    const auto rank = static_cast<double>(pairs + entries.size() + 1);
    const double bar =
        std::log(static_cast<double>(candidates.size() + pairs) / (rank * rank)) + 2.5;
    if (!(one.evidence.gain > std::max(bar, 0.5))) break;
    entries.push_back({one.key, one.evidence.variances});
    if (one.evidence.gain > kGainOfFinePair) entries.back().key.kind = TermKey::Kind::kFinePair;
  }
  RETURN_IF_ERROR(job_.Alive());
  if (entries.empty()) return false;
  RETURN_IF_ERROR(Add(entries));
  RETURN_IF_ERROR(Relearn());
  return true;
}

Plan TermSearch::plan() const {
  Plan plan{.noise_share = fit_.rows().noise_share()};
  for (size_t t = 0; t < keys_.size(); ++t) {
    plan.terms.push_back(
        {keys_[t], fit_.terms()[t + 1].variances, fit_.terms()[t + 1].effective_df});
  }
  return plan;
}

}  // namespace linserve::gam
