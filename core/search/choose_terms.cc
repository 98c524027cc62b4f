#include "core/search/choose_terms.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "core/design/row_errors.h"
#include "core/diagnose/curve_gain.h"
#include "core/search/search_memory.h"
#include "core/search/table_model.h"
#include "core/validate/search.h"

namespace linserve::gam {
namespace {

// A search takes several times the passes of a fit, so on more rows than this it sees a sample.
constexpr size_t kMaxSearchedRows = 100'000;
// Below this, a fifth of the rows is too few to compare models by, and five searches are cheap.
constexpr size_t kMinRowsForHoldout = 500;

// About `count` of the rows, in order.
std::vector<uint32_t> SampleOf(const std::vector<uint32_t>& rows, size_t count) {
  if (rows.size() <= count) return rows;
  std::mt19937_64 random(0);
  std::vector<uint32_t> sample;
  for (const uint32_t row : rows) {
    if (random() % rows.size() < count) sample.push_back(row);
  }
  return sample;
}

ValidationSpec FoldsFor(const Job& job) {
  ValidationSpec validation = job.spec().validation;
  const bool holdout = validation.method == ValidationMethod::kUnspecified && !validation.folds &&
                       job.data.active.size() >= kMinRowsForHoldout;
  if (holdout) validation.method = ValidationMethod::kHoldout;
  return ResolveFolds(validation, job.data.active.size());
}

// A candidate's results in the folds so far.
struct Contender {
  std::vector<FoldScores> scores;
  Plan plan;  // of the last fold
  uint32_t curves = 0;
  uint32_t pairs = 0;
};

absl::Status Measure(const Job& job, const TermSearch& search, const Fold& fold,
                     Contender& contender) {
  const TableModel model = TableModel::Of(search, job.target_scale);
  FoldScores& scores = contender.scores.emplace_back();
  scores.fitted_rows = SampleOf(search.maker().rows(), kMaxSearchedRows / 5);
  scores.nonzero_count = model.coefficients.size();
  ASSIGN_OR_RETURN(scores.fitted, model.Scores(job, scores.fitted_rows));
  ASSIGN_OR_RETURN(scores.held_out, model.Scores(job, fold.validation));
  contender.plan = search.plan();
  contender.curves = model.curves;
  contender.pairs = model.pairs;
  return absl::OkStatus();
}

// `contenders` are curves alone, and curves with pairs. Progress goes from `done` on, by `share`.
absl::Status SearchFold(const Job& job, const Layout& layout, const Fold& fold, double done,
                        double share, std::array<Contender, 2>& contenders) {
  constexpr int kMaxRounds = 5;  // enough to add all the pairs that a model may have
  auto search =
      std::make_unique<TermSearch>(job, layout, SampleOf(fold.training, kMaxSearchedRows));
  RETURN_IF_ERROR(search->FitCurves());
  RETURN_IF_ERROR(search->Finish());
  RETURN_IF_ERROR(Measure(job, *search, fold, contenders[0]));
  for (int round = 1; round <= kMaxRounds; ++round) {
    job.progress.Report(Stage::kValidating, round, done + share * (round + 2) / (kMaxRounds + 3));
    ASSIGN_OR_RETURN(const bool added, search->AddPairs());
    if (!added) break;
  }
  if (search->maker().rows().size() < fold.training.size()) {
    const Plan plan = search->plan();
    search.reset();
    search = std::make_unique<TermSearch>(job, layout, fold.training);
    RETURN_IF_ERROR(search->Adopt(plan));
  }
  RETURN_IF_ERROR(search->Finish());
  return Measure(job, *search, fold, contenders[1]);
}

// Whether the curved model's lead over the plain one is more than chance. On straight data either
// may lead by a hair, and the plain model is then the one to have.
absl::StatusOr<bool> ClearlyBetter(const Job& job, const TermChoice& choice,
                                   const std::vector<Fold>& folds, const Contender& curved) {
  const auto errors = [&](const Matrix& scores, const Responses& rows) -> Eigen::ArrayXd {
    return job.readout.Errors(job.readout.validation_error(), scores, rows).rowwise().sum();
  };
  const double total = job.responses.weights.sum();
  Eigen::Array4d sums = Eigen::Array4d::Zero();  // as ErrorSums gives them, of the rows' gains
  bool bends = curved.pairs > 0;  // whether the training rows alone rule out straight lines
  double constant_error = 0;
  for (size_t f = 0; f < folds.size(); ++f) {
    ASSIGN_OR_RETURN(const auto design, BuildDesign(job, choice.features, folds[f].training, {}));
    const Solution fit = design->fitter.Estimate(choice.report->candidates[0].lambda);
    const Responses rows = job.responses.Rows(folds[f].validation);
    const Eigen::ArrayXd w = rows.weights / total;
    const Eigen::ArrayXd plain =
        errors(design->problem.x.WithRows(folds[f].validation).Multiply(fit.coefficients), rows);
    const Eigen::ArrayXd gains = plain - errors(curved.scores[f].held_out, rows);
    sums +=
        Eigen::Array4d(w.sum(), w.square().sum(), (w * gains).sum(), (w * gains.square()).sum());
    bends = bends || CurveGain(job, *design, fit, kMaxSearchedRows) > 0;
    const Vector& constant = design->fitter.constant().intercepts;
    constant_error += (w * errors(constant.transpose().replicate(rows.rows(), 1), rows)).sum();
  }
  RETURN_IF_ERROR(job.Alive());
  const Vector targets = job.responses.targets(std::span(job.data.active), 0);
  if (targets.minCoeff() == targets.maxCoeff()) return false;
  if (sums[2] <= 1e-6 * constant_error) return false;  // both fits are exact
  const MeanError gain = MeanOf(sums);
  return bends || gain.mean > 2 * gain.spread;
}

}  // namespace

absl::StatusOr<TermChoice> ChooseTerms(const Job& job) {
  TermChoice choice{.memory = ClaimOn(&job.watch)};
  choice.validation = FoldsFor(job);
  MemoryClaim fold_memory = ClaimOn(&job.watch);
  ASSIGN_OR_RETURN(const std::vector<Fold> folds, FairFolds(job, choice.validation, fold_memory));
  if (folds.empty()) return choice;
  // Two contenders keep the scores of the rows held out, and the winner's are copied.
  double held = 0;
  for (const Fold& fold : folds) held += fold.validation.size();
  const SearchSize expected = ExpectedSize(job);
  RETURN_IF_ERROR(job.Reserve(choice.memory, static_cast<size_t>(expected.coordinates),
                              3 * sizeof(double) * held * job.outputs(),
                              SearchBytes(job, expected)));
  job.progress.Allot(0.15);
  const auto validator = [&](const FeatureSpec& features) {
    return ValidatorOfRows(job, features, folds);
  };
  ASSIGN_OR_RETURN(Choice plain, Choose(job, {choice.validation, folds.size(), validator}));
  if (!plain.report) return choice;
  choice.features = std::move(plain.features);
  choice.report = std::move(plain.report);
  std::vector<Candidate>& candidates = choice.report->candidates;
  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.chosen; });
  candidates[0].settings = {{"curves", 0}, {"pairs", 0}};

  ASSIGN_OR_RETURN(Layout layout, Layout::Of(job, choice.features));
  if (layout.variables.empty()) return choice;
  std::array<Contender, 2> contenders;
  job.progress.Allot(0.7);
  const double share = 1.0 / static_cast<double>(folds.size());
  for (size_t f = 0; f < folds.size(); ++f) {
    RETURN_IF_ERROR(SearchFold(job, layout, folds[f], share * f, share, contenders));
  }
  const size_t first = contenders[1].pairs == 0 ? 1 : 0;
  size_t best = 0;
  for (size_t c = first; c < contenders.size(); ++c) {
    const Contender& own = contenders.at(c);
    candidates.push_back(InUserUnits(job, JudgeFolds(job, folds, own.scores).candidate));
    candidates.back().settings = {{"curves", own.curves}, {"pairs", own.pairs}};
    if (candidates.back().validation_error < candidates[best].validation_error) {
      best = candidates.size() - 1;
    }
  }
  if (best == 0) return choice;
  Contender& winner = contenders.at(first + best - 1);
  ASSIGN_OR_RETURN(const bool better, ClearlyBetter(job, choice, folds, winner));
  if (!better) return choice;
  candidates[0].chosen = false;
  candidates[best].chosen = true;
  choice.layout = std::make_unique<Layout>(std::move(layout));
  choice.plan = std::move(winner.plan);
  for (size_t f = 0; f < folds.size(); ++f)
    choice.held_out.Append(folds[f].validation, winner.scores[f].held_out);
  return choice;
}

absl::StatusOr<std::unique_ptr<TermSearch>> FitTerms(const Job& job, const Layout& layout,
                                                     const Plan& plan) {
  job.progress.Allot(0.9);
  job.progress.Report(Stage::kFitting, 0, 0);
  auto search = std::make_unique<TermSearch>(job, layout, job.data.active);
  RETURN_IF_ERROR(search->Adopt(plan));
  if (job.data.active.size() <= kMaxSearchedRows) {
    RETURN_IF_ERROR(search->Relearn());
    job.progress.Report(Stage::kFitting, 1, 0.4);
    const auto is_pair = [](const Plan::Entry& entry) { return entry.key.is_pair(); };
    if (std::ranges::any_of(plan.terms, is_pair)) RETURN_IF_ERROR(search->AddPairs().status());
    job.progress.Report(Stage::kFitting, 2, 0.8);
  }
  RETURN_IF_ERROR(search->Finish());
  // Where the other terms double a variance, 32 draws give its root to 6%, and 8 to 12%.
  search->WidenBands(job.data.active.size() <= kMaxSearchedRows / 10 ? 8 : 2);
  RETURN_IF_ERROR(job.Alive());
  return search;
}

}  // namespace linserve::gam
