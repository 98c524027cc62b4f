#include "core/validate/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/design/row_errors.h"
#include "core/validate/folds.h"
#include "core/validate/lambda_path.h"
#include "core/validate/validator.h"

namespace linserve {
namespace {

constexpr size_t kMostStructures = 200;

// The closed form needs an eigendecomposition, which takes about a second at the first width.
constexpr Index kLeaveOneOutWidth = 800;
constexpr Index kLeaveOneOutWidthOnRequest = 3000;
constexpr size_t kMostRefits = 1000;
constexpr double kUnvalidatedLambda = 1e-3;

// One combination of the maps' choices.
struct Structure {
  FeatureSpec features;
  std::vector<MapSetting> settings;
};

// From the simplest to the widest.
absl::StatusOr<std::vector<Structure>> Structures(FeatureSpec features) {
  std::vector<Structure> structures{{features}};
  for (size_t m = 0; m < features.maps.size(); ++m) {
    const auto [name, options] = features.maps[m].Choices();
    if (options == nullptr || options->empty()) continue;
    std::ranges::sort(*options);
    options->erase(std::unique(options->begin(), options->end()), options->end());
    if (structures.size() * options->size() > kMostStructures) {
      return InvalidArgument("the maps' degrees and counts make more than {} combinations",
                             kMostStructures);
    }
    std::vector<Structure> longer;
    for (const Structure& shorter : structures) {
      for (const uint32_t option : *options) {
        Structure& next = longer.emplace_back(shorter);
        *next.features.maps[m].Choices().options = {option};
        next.settings.push_back({std::string(name), option});
      }
    }
    structures = std::move(longer);
  }
  return structures;
}

// Whether the job is ridge regression whose rows may be left out one at a time.
bool HasClosedForm(const Job& job) {
  const Spec& spec = job.spec();
  const ValidationSpec plain{.method = ValidationMethod::kLeaveOneOut,
                             .seed = spec.validation.seed,
                             .select = spec.validation.select};
  ValidationSpec asked = spec.validation;
  if (asked.method == ValidationMethod::kUnspecified) asked.method = plain.method;
  return !job.classifies() && job.family().quadratic() && asked == plain &&
         spec.penalty.l1_ratio == 0 && !spec.features.has_directions() &&
         spec.solver.kind == SolverKind::kUnspecified && job.data.active.size() > 2 &&
         std::ranges::count(spec.penalty.lambdas, 0) == 0;
}

// A level without claims has none in its held-out rows either, so validation would let its rate
// fall to nothing. The penalty must be worth at least a normal prior of deviation 1 on the link's
// scale. That takes lambda = dispersion / rows, and the mean deviance stands for the dispersion.
// The lambdas descend.
void DropWeakPenalties(size_t rows, std::vector<Trial>& trials) {
  if (trials.empty()) return;
  const double least = BestTrial(trials)->candidate.validation_error / static_cast<double>(rows);
  while (trials.size() > 1 && trials.back().candidate.lambda < least) trials.pop_back();
}

class Search {
 public:
  Search(const Job& job, std::vector<Structure> structures, FoldPlan plan)
      : job_(job),
        structures_(std::move(structures)),
        plan_(std::move(plan)),
        lambdas_(job.spec().penalty.lambdas) {
    std::ranges::sort(lambdas_, std::greater());
    lambdas_.erase(std::unique(lambdas_.begin(), lambdas_.end()), lambdas_.end());
    choice_.features = structures_.front().features;
    choice_.lambda = lambdas_.empty() ? kUnvalidatedLambda : lambdas_.front();
    choice_.validation = job.spec().validation;
  }

  absl::StatusOr<Choice> Run() && {
    const bool settled = structures_.size() == 1 && lambdas_.size() == 1;
    if (settled && choice_.validation == ValidationSpec() && !job_.spec().loss.calibrate) {
      return std::move(choice_);
    }
    job_.progress.Report(Stage::kValidating, 0, 0);
    RETURN_IF_ERROR(PlanValidation());
    if (!closed_form_ && plan_.count == 0) return Unvalidated();
    // The widest goes first, so that one which cannot fit is refused at once.
    for (size_t s = structures_.size(); s-- > 0; ++structures_done_) {
      ASSIGN_OR_RETURN(std::vector<Trial> trials,
                       closed_form_ ? LeaveOneOut(structures_[s]) : CrossValidate(structures_[s]));
      RETURN_IF_ERROR(job_.Alive());
      if (lambdas_.empty() && job_.data.has_extreme_level && !job_.classifies())
        DropWeakPenalties(job_.rows, trials);
      trials_.insert(trials_.begin(), trials.begin(), trials.end());
      owners_.insert(owners_.begin(), trials.size(), s);
      const auto selected = SelectedTrial(trials_, choice_.validation.select);
      for (Trial& trial : trials_) {
        if (&trial != &*selected) trial.held_out = {};
      }
    }
    if (trials_.empty()) return Unvalidated();
    TakeBest();
    return std::move(choice_);
  }

 private:
  absl::Status PlanValidation() {
    ValidationSpec& validation = choice_.validation;
    if (plan_.validator) {
      validation = plan_.validation;
      return absl::OkStatus();
    }
    if (HasClosedForm(job_)) {
      RETURN_IF_ERROR(BuildWhole(structures_.back()));
      const bool asked = validation.method == ValidationMethod::kLeaveOneOut;
      const Problem& problem = choice_.design->problem;
      const Index width = RowSpace::Suits(problem) ? problem.x.rows() : problem.x.width();
      closed_form_ = width <= (asked ? kLeaveOneOutWidthOnRequest : kLeaveOneOutWidth);
    }
    if (closed_form_) {
      validation.method = ValidationMethod::kLeaveOneOut;
      return absl::OkStatus();
    }
    choice_.design.reset();
    validation = ResolveFolds(validation, job_.data.active.size());
    ASSIGN_OR_RETURN(folds_, FairFolds(job_, validation, memory_));
    plan_ = {validation, folds_.size(), [this](const FeatureSpec& features) {
               return ValidatorOfRows(job_, features, folds_);
             }};
    return absl::OkStatus();
  }

  absl::Status BuildWhole(const Structure& structure) {
    choice_.design.reset();
    ASSIGN_OR_RETURN(choice_.design,
                     BuildDesign(job_, structure.features, job_.data.active, {.precise = true}));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Trial>> LeaveOneOut(const Structure& structure) {
    if (structures_done_ > 0) RETURN_IF_ERROR(BuildWhole(structure));
    Design& design = *choice_.design;
    RETURN_IF_ERROR(job_.Require(design.features.width(), LeaveOneOutBytes(design.problem)));
    std::vector<Trial> trials =
        TryLeavingOneOut(job_, design, lambdas_.empty() ? AllLambdas(RangeFor(design)) : lambdas_);
    if (lambdas_.empty()) {
      std::erase_if(trials,
                    [](const Trial& t) { return !std::isfinite(t.candidate.validation_error); });
    }
    job_.progress.Report(Stage::kValidating, trials_.size() + trials.size(), Fraction(1));
    return trials;
  }

  absl::StatusOr<std::vector<Trial>> CrossValidate(const Structure& structure) {
    ASSIGN_OR_RETURN(const auto validator, plan_.validator(structure.features));
    constexpr size_t kUsualSteps = 16;
    const size_t expected = lambdas_.empty() ? kUsualSteps : lambdas_.size();
    const size_t unknown = lambdas_.empty() ? 2 : 0;  // a walk may always go a little further
    size_t done = 0;
    const auto attempt = [&](std::span<const double> lambdas) {
      std::vector<Trial> some = validator->TrySome(lambdas);
      done += some.size();
      job_.progress.Report(
          Stage::kValidating, trials_.size() + done,
          Fraction(static_cast<double>(done) / std::max(expected, done + unknown)));
      return some;
    };
    std::vector<Trial> trials;
    std::vector<double> listed = lambdas_;
    if (lambdas_.empty()) {
      const auto attempt_one = [&](double lambda) { return attempt({&lambda, 1})[0]; };
      trials = WalkLambdas(RangeFor(validator->first_design()), attempt_one, job_.watch);
      // Each further lambda would cost a distributed fit several passes.
      if (job_.spec().penalty.l1_ratio > 0 && !folds_.empty()) listed = FinerLambdas(trials);
    }
    for (std::span<const double> rest = listed; !rest.empty();) {
      RETURN_IF_ERROR(job_.Alive());
      const std::vector<Trial> some = attempt(rest);
      trials.insert(trials.end(), some.begin(), some.end());
      rest = rest.subspan(some.size());
    }
    std::ranges::stable_sort(trials, std::greater(),
                             [](const Trial& trial) { return trial.candidate.lambda; });
    return trials;
  }

  double Fraction(double of_structure) const {
    return (static_cast<double>(structures_done_) + of_structure) / structures_.size();
  }

  void TakeBest() {
    const size_t best = SelectedTrial(trials_, choice_.validation.select) - trials_.cbegin();
    choice_.features = structures_[owners_[best]].features;
    choice_.lambda = trials_[best].candidate.lambda;
    choice_.closed_form = closed_form_;
    choice_.calibration = trials_[best].calibration;
    choice_.held_out = std::move(trials_[best].held_out);
    if (owners_[best] != 0) choice_.design.reset();  // it is the simplest structure's
    ValidationReport report{choice_.validation.method,
                            closed_form_ ? job_.data.active.size() : plan_.count,
                            NameOf(job_.readout.validation_error())};
    for (size_t t = 0; t < trials_.size(); ++t) {
      Candidate& candidate =
          report.candidates.emplace_back(InUserUnits(job_, trials_[t].candidate));
      candidate.settings = structures_[owners_[t]].settings;
      candidate.chosen = t == best;
    }
    choice_.report = std::move(report);
    for (size_t t = 0; t < trials_.size(); ++t) {
      if (owners_[t] == owners_[best]) choice_.same_features.push_back(t);
    }
  }

  absl::StatusOr<Choice> Unvalidated() {
    if (job_.spec().loss.calibrate) {
      return InvalidArgument("calibration needs rows to hold out, and there are too few");
    }
    choice_.validation = job_.spec().validation;
    choice_.warnings.push_back(
        {WarningReason::kNotValidated,
         fmt::format("there are too few rows to hold any out, so lambda is {} without validation",
                     choice_.lambda)});
    return std::move(choice_);
  }

  const Job& job_;
  std::vector<Structure> structures_;
  FoldPlan plan_;
  std::vector<double> lambdas_;  // descending; empty for the automatic search
  bool closed_form_ = false;
  MemoryClaim memory_ = ClaimOn(&job_.watch);
  std::vector<Fold> folds_;
  size_t structures_done_ = 0;
  std::vector<Trial> trials_;
  std::vector<size_t> owners_;  // each trial's structure
  Choice choice_;
};

}  // namespace

// No lambda can help a row whose class its fold never saw, and its loss would drown the others.
absl::StatusOr<std::vector<Fold>> FairFolds(const Job& job, const ValidationSpec& validation,
                                            MemoryClaim& memory) {
  if (validation.method == ValidationMethod::kLeaveOneOut && job.data.active.size() > kMostRefits) {
    return InvalidArgument(
        "leave-one-out would refit this model {} times, and the limit is {}: use k-fold validation",
        job.data.active.size(), kMostRefits);
  }
  RETURN_IF_ERROR(memory.Resize(FoldBytes(job.data, validation)));
  ASSIGN_OR_RETURN(std::vector<Fold> folds, MakeFolds(job.data, validation));
  if (!job.classifies()) return folds;
  const auto label = [&](uint32_t row) { return job.data.ClassOf(row); };
  for (Fold& fold : folds) {
    std::vector<bool> seen(job.data.classes.size());
    for (const uint32_t row : fold.training) seen[label(row)] = true;
    const bool one_class = std::count(seen.begin(), seen.end(), true) < 2;
    std::erase_if(fold.validation, [&](uint32_t row) { return one_class || !seen[label(row)]; });
  }
  std::erase_if(folds, [](const Fold& fold) { return fold.validation.empty(); });
  return folds;
}

absl::StatusOr<Choice> Choose(const Job& job, FoldPlan plan) {
  ASSIGN_OR_RETURN(std::vector<Structure> structures, Structures(job.spec().features));
  return Search(job, std::move(structures), std::move(plan)).Run();
}

}  // namespace linserve
