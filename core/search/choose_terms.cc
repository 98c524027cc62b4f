#include "core/search/choose_terms.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/data/take_rows.h"
#include "core/diagnose/curve_gain.h"
#include "core/search/boosting.h"
#include "core/search/contender.h"
#include "core/search/search_memory.h"
#include "core/search/smooth_sum.h"
#include "core/search/step_gain.h"
#include "core/search/weighted_sums.h"

namespace linserve::gam {
namespace {

// A search takes several times the passes of a fit, so on more rows than this it sees a sample.
constexpr size_t kMaxSearchedRows = 100'000;

// What a model that is harder to read must gain over a simpler one.
struct Bar {
  double lead;   // in standard errors
  double share;  // of the error
};
// Curves alone compare the links, and pairs would gain a part of what a link does.
constexpr Bar kLinkBar = {.lead = 1, .share = 0.03};
// On the later rows of four dated tables, a log link that had gained less than this did worse.
constexpr Bar kLinkOverTimeBar = {.lead = 2, .share = 0.25};

struct StageKind {
  Recipe::StageFit* fit;
  size_t max_steps;
  Bar bar;
};
constexpr StageKind kBoosting = {
    .fit = BoostTables, .max_steps = 2000, .bar = {.lead = 1, .share = 0.01}};
constexpr StageKind kSums = {
    .fit = FitWeightedSums, .max_steps = 10'000, .bar = {.lead = 2, .share = 0.02}};

// A fifth of a small table is too few rows to compare models by, and its searches are cheap.
ValidationSpec FoldsFor(const Job& job) {
  ValidationSpec validation = job.spec().validation;
  const size_t rows = job.data.active.size();
  if (validation.method == ValidationMethod::kUnspecified && !validation.folds &&
      !validation.holdout_fraction) {
    validation.method = rows < 3000 ? ValidationMethod::kKFold : ValidationMethod::kHoldout;
    if (validation.method == ValidationMethod::kKFold && rows >= 1000) validation.folds = 3;
  }
  return ResolveFolds(validation, rows);
}

// How many terms of each kind a model has, from the simplest kind on.
std::vector<MapSetting> CountTerms(const TermSum& sum) {
  std::vector<MapSetting> counts = {{"curves"}, {"pairs"}, {"triples"}, {"sums"}};
  for (const FittedTable& table : sum.tables) {
    ++counts[!table.derivation                    ? table.axes.size() - 1
             : table.derivation->summands.empty() ? 1
                                                  : 3]
          .value;
  }
  return counts;
}

// Builds a model in stages: smooth curves under each link, smooth pairs, boosted tables, and sums.
class TermChooser {
 public:
  TermChooser(Job& job, const Layout& layout, const std::vector<Fold>& folds)
      : job_(job), layout_(layout), folds_(folds), referee_(job, layout, folds) {}

  absl::Status Run() {
    RETURN_IF_ERROR(ChooseSmoothTerms());
    job_.progress.Report(Stage::kValidating, 2, 0.6);
    // Both take steps that the quantile loss's corner would make too short, and need many rows a
    // class.
    if (!job_.family().smooth() || job_.outputs() > 64 || job_.rows < 50 * job_.outputs())
      return absl::OkStatus();
    // Boosting many rows takes longer than all the rest, and for single columns they can foretell
    // it.
    if (layout_.max_order == 1 && folds_.back().training.size() > kMaxSearchedRows) {
      ASSIGN_OR_RETURN(const double gain,
                       MostGainOfSteps(job_, layout_, best_.sums.back(), folds_.back().training));
      if (gain < kBoosting.bar.share / 2) return absl::OkStatus();
    }
    RETURN_IF_ERROR(TryStage(kBoosting, {3, 2, 1}));
    job_.progress.Report(Stage::kValidating, 3, 0.95);
    return layout_.max_order < 2 ? absl::OkStatus() : TryStage(kSums, {8, 1});
  }

  Contender& best() { return best_; }
  const Referee& referee() const { return referee_; }

  // The best candidate of each order, or the chosen one in its order's place.
  std::vector<Candidate> Candidates() {
    Note(best_, /*chosen=*/true);
    std::vector<Candidate> all;
    for (const std::optional<Candidate>& one : by_order_) {
      if (one) all.push_back(*one);
    }
    return all;
  }

 private:
  // Each fold's search under one link.
  struct Searches {
    std::vector<std::unique_ptr<TermSearch>> folds;
    Contender curves;
  };

  template <typename Fit>
  absl::StatusOr<Contender> FitFolds(Recipe recipe, const Fit& fit) const {
    Contender contender{.recipe = std::move(recipe),
                        .sums = std::vector<TermSum>(folds_.size()),
                        .scores = std::vector<FoldScores>(folds_.size())};
    // A large fold keeps every thread busy by itself.
    RETURN_IF_ERROR(ForEachFold(folds_.size(), job_.rows * job_.outputs() > 30'000,
                                [&](size_t f) -> absl::Status {
                                  ASSIGN_OR_RETURN(contender.sums[f], fit(f));
                                  return referee_.Score(f, contender);
                                }));
    referee_.Measure(contender);
    return contender;
  }

  absl::StatusOr<Searches> FitCurves(const LinkChoice& link) {
    job_.SetLink(link.link, link.bounds);
    Searches searches{.folds = std::vector<std::unique_ptr<TermSearch>>(folds_.size())};
    const auto fit = [&](size_t f) -> absl::StatusOr<TermSum> {
      searches.folds[f] = std::make_unique<TermSearch>(
          job_, layout_, SampleRows(folds_[f].training, kMaxSearchedRows));
      RETURN_IF_ERROR(searches.folds[f]->FitCurves());
      RETURN_IF_ERROR(searches.folds[f]->Finish());
      return SumOf(*searches.folds[f]);
    };
    ASSIGN_OR_RETURN(searches.curves, FitFolds({.link = link}, fit));
    searches.curves.recipe.smooth = searches.folds.back()->plan();
    return searches;
  }

  absl::StatusOr<Contender> FitPairs(Searches& searches) {
    constexpr int kMaxRounds = 5;  // enough to add all the pairs that a model may have
    Recipe recipe = searches.curves.recipe;
    job_.SetLink(recipe.link.link, recipe.link.bounds);
    const auto fit = [&](size_t f) -> absl::StatusOr<TermSum> {
      std::unique_ptr<TermSearch> search = std::move(searches.folds[f]);
      for (int round = 0; round < kMaxRounds; ++round) {
        ASSIGN_OR_RETURN(const bool added, search->AddPairs());
        if (!added) break;
      }
      const Plan plan = search->plan();
      if (f + 1 == folds_.size()) recipe.smooth = plan;
      if (search->maker().rows().size() < folds_[f].training.size()) {
        search.reset();
        search = std::make_unique<TermSearch>(job_, layout_, folds_[f].training);
        RETURN_IF_ERROR(search->Adopt(plan));
      }
      RETURN_IF_ERROR(search->Finish());
      return SumOf(*search);
    };
    ASSIGN_OR_RETURN(Contender pairs, FitFolds({}, fit));
    recipe.has_pairs = std::ranges::any_of(
        pairs.sums, [](const TermSum& sum) { return CountTerms(sum)[1].value > 0; });
    pairs.recipe = std::move(recipe);
    return pairs;
  }

  // Curves alone choose the link, since they are cheap.
  absl::Status ChooseSmoothTerms() {
    const std::vector<LinkChoice> links = LinksToTry(job_);
    const bool dated = std::ranges::any_of(layout_.variables, &Variable::is_trend);
    ASSIGN_OR_RETURN(Searches searches, FitCurves(links[0]));
    for (const LinkChoice& link : std::span(links).subspan(1)) {
      ASSIGN_OR_RETURN(Searches other, FitCurves(link));
      if (Earns(other.curves, searches.curves, dated ? kLinkOverTimeBar : kLinkBar))
        searches = std::move(other);
    }
    job_.progress.Report(Stage::kValidating, 1, 0.2);
    ASSIGN_OR_RETURN(Contender pairs, FitPairs(searches));
    Note(searches.curves);
    Note(pairs);
    const bool better = !pairs.recipe.has_pairs || referee_.Lead(pairs, searches.curves) > 0;
    best_ = std::move(better ? pairs : searches.curves);
    return absl::OkStatus();
  }

  // The best model so far, averaged with what a stage gives at one order. A stage takes the folds'
  // mean number of steps, and more in proportion for all the rows.
  absl::StatusOr<Contender> FitStage(const StageKind& kind, size_t order) {
    std::vector<size_t> steps(folds_.size(), kind.max_steps);
    const auto fit = [&](size_t f) {
      return kind.fit(job_, layout_, best_.sums[f], folds_[f].training, folds_[f].validation, order,
                      steps[f]);
    };
    ASSIGN_OR_RETURN(Contender added, FitFolds(best_.recipe, fit));
    auto [average, share] = referee_.Average(best_, std::move(added));
    double mean = 0;
    for (size_t f = 0; f < folds_.size(); ++f) {
      mean += static_cast<double>(steps[f]) / static_cast<double>(folds_.size()) *
              std::sqrt(static_cast<double>(job_.rows) /
                        static_cast<double>(folds_[f].training.size()));
    }
    average.recipe.stages.push_back({.fit = kind.fit,
                                     .order = order,
                                     .steps = static_cast<size_t>(std::ceil(mean)),
                                     .share = share});
    Note(average);
    return std::move(average);
  }

  // A stage may gain only by the shapes that it gives single columns, so each order must also beat
  // the next lower one. The highest goes first, since most tables that gain nothing from it gain
  // nothing from any.
  absl::Status TryStage(const StageKind& kind, std::vector<size_t> orders) {
    for (size_t& order : orders)
      order = std::min({order, layout_.max_order, layout_.variables.size()});
    orders.erase(std::unique(orders.begin(), orders.end()), orders.end());
    std::optional<Contender> chosen;
    for (const size_t order : orders) {
      ASSIGN_OR_RETURN(Contender next, FitStage(kind, order));
      if (chosen ? Earns(*chosen, next, kind.bar) : !Earns(next, best_, kind.bar)) break;
      chosen = std::move(next);
    }
    if (chosen && referee_.Lead(*chosen, best_) > 0) best_ = *std::move(chosen);
    return absl::OkStatus();
  }

  bool Earns(const Contender& harder, const Contender& simpler, const Bar& bar) const {
    return referee_.ErrorOf(harder) < (1 - bar.share) * referee_.ErrorOf(simpler) &&
           referee_.Lead(harder, simpler) > bar.lead;
  }

  void Note(const Contender& contender, bool chosen = false) {
    Candidate candidate = InUserUnits(job_, JudgeFolds(job_, folds_, contender.scores).candidate);
    candidate.settings = CountTerms(contender.sums.back());
    candidate.chosen = chosen;
    size_t order = candidate.settings.size() - 1;
    while (order > 0 && candidate.settings[order].value == 0) --order;
    std::optional<Candidate>& known = by_order_.at(order);
    if (chosen || !known || candidate.validation_error < known->validation_error)
      known = std::move(candidate);
  }

  Job& job_;
  const Layout& layout_;
  const std::vector<Fold>& folds_;
  Referee referee_;
  Contender best_;
  std::array<std::optional<Candidate>, 4> by_order_;
};

// The plain model on each fold, and whether all the rows show that its lines should bend.
struct PlainModel {
  Contender contender;
  bool bends = false;
  bool exact = false;
};

absl::StatusOr<PlainModel> FitPlainModel(const Job& job, const TermChoice& choice,
                                         const std::vector<Fold>& folds, const Referee& referee) {
  // Chance reaches this once in some hundreds of straight tables.
  constexpr double kBendInDeviations = 3;
  const double lambda = choice.report ? choice.report->candidates[0].lambda : 0;
  PlainModel plain{.contender = {.scores = std::vector<FoldScores>(folds.size())}};
  for (size_t f = 0; f < folds.size(); ++f) {
    ASSIGN_OR_RETURN(const auto design, BuildDesign(job, choice.features, folds[f].training, {}));
    plain.contender.scores[f].held_out =
        design->problem.x.WithRows(folds[f].validation)
            .Multiply(design->fitter.Estimate(lambda).coefficients);
  }
  referee.Measure(plain.contender);
  // No seed changes this test, since it takes no fold.
  ASSIGN_OR_RETURN(
      const auto design,
      BuildDesign(job, choice.features, SampleRows(job.data.active, kMaxSearchedRows), {}));
  plain.bends = GainOfCurves(job, *design, design->fitter.Estimate(lambda), kMaxSearchedRows).z >
                kBendInDeviations;
  const Eigen::ArrayXd targets = job.responses.targets(std::span(job.data.active), 0);
  plain.exact = targets.minCoeff() == targets.maxCoeff() ||
                (job.family().quadratic() && referee.ErrorOf(plain.contender) <
                                                 1e-6 * (targets - targets.mean()).square().mean());
  RETURN_IF_ERROR(job.Alive());
  return plain;
}

}  // namespace

absl::StatusOr<TermChoice> ChooseTerms(Job& job) {
  TermChoice choice{.memory = ClaimOn(&job.watch)};
  choice.validation = FoldsFor(job);
  MemoryClaim fold_memory = ClaimOn(&job.watch);
  ASSIGN_OR_RETURN(const std::vector<Fold> folds, FairFolds(job, choice.validation, fold_memory));
  if (folds.empty()) return choice;
  // Up to six contenders at once keep the scores and the errors of the rows held out.
  double held = 0;
  for (const Fold& fold : folds) held += static_cast<double>(fold.validation.size() + 5000);
  const SearchSize expected = ExpectedSize(job);
  // Each fold's search, under each of two links, has a record of every variable.
  const double records =
      2 * kBytesOfVariable * expected.variables * static_cast<double>(folds.size());
  RETURN_IF_ERROR(
      job.Reserve(choice.memory, static_cast<size_t>(expected.coordinates),
                  records + 6 * sizeof(double) * held * static_cast<double>(job.outputs() + 2),
                  SearchBytes(job, expected)));
  job.progress.Allot(0.1);
  const auto validator = [&](const FeatureSpec& features) {
    return ValidatorOfRows(job, features, folds);
  };
  ASSIGN_OR_RETURN(Choice tuned, Choose(job, {choice.validation, folds.size(), validator}));
  if (!tuned.report) return choice;
  choice.features = std::move(tuned.features);
  std::vector<Candidate>& candidates = choice.report.emplace(*std::move(tuned.report)).candidates;
  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.chosen; });
  candidates[0].settings = CountTerms({});

  ASSIGN_OR_RETURN(Layout made, Layout::Of(job, choice.features));
  auto layout = std::make_unique<Layout>(std::move(made));
  if (layout->variables.empty()) return choice;
  job.progress.Allot(0.6);
  TermChooser chooser(job, *layout, folds);
  ASSIGN_OR_RETURN(const PlainModel plain, FitPlainModel(job, choice, folds, chooser.referee()));
  const LossSpec asked = job.spec().loss;
  RETURN_IF_ERROR(chooser.Run());
  std::ranges::copy(chooser.Candidates(), std::back_inserter(candidates));

  // On straight data either may lead by a hair, and the plain model is then the one to have. Where
  // the rows show bends, a few held-out rows must speak clearly against curves.
  Contender& best = chooser.best();
  const double lead = chooser.referee().Lead(best, plain.contender);
  const bool wins = !plain.exact && lead > (plain.bends ? -1 : best.recipe.has_pairs ? 0.5 : 2);
  if (!wins && layout->plain.terms().size() <= layout->max_terms) {
    job.SetLink(asked.link, asked.bounds);
    return choice;
  }
  candidates[0].chosen = false;
  for (size_t f = 0; f < folds.size(); ++f)
    choice.held_out.Append(folds[f].validation, best.scores[f].held_out);
  choice.recipe = std::move(best.recipe);
  choice.layout = std::move(layout);
  return choice;
}

}  // namespace linserve::gam
