#include "core/train/update.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/row_hash.h"
#include "core/design/design_memory.h"
#include "core/model/read_responses.h"
#include "core/prepare/reading_memory.h"
#include "core/solve/methods.h"
#include "core/solve/update_objective.h"
#include "core/train/hessians.h"
#include "core/train/new_levels.h"
#include "core/train/update_record.h"

namespace linserve {
namespace {

// The new rows, read as the model reads them.
absl::StatusOr<TrainingData> ReadNewRows(const Model& model, const Table& table) {
  TrainingData data{.spec = model.spec,
                    .schema = model.schema,
                    .classes = model.classes,
                    .numeric_classes = model.numeric_classes};
  ASSIGN_OR_RETURN(data.inputs, BindInputs(table, model.schema, data.spec.inputs.missing_markers));
  ASSIGN_OR_RETURN(const std::vector<double> weights, ReadWeights(table, data.spec.weight_column));
  ASSIGN_OR_RETURN(TableResponses read, ReadResponses(table, data.spec, weights,
                                                      {model.classes, model.numeric_classes}));
  if (read.active.empty()) return InvalidArgument("no row has a target and a weight above zero");
  data.responses = std::move(read.responses);
  data.active = std::move(read.active);
  read.left_out.Warn(data.spec, data.warnings);
  WarnOfUnlikeInputs(data.inputs, model.schema, data.warnings);
  // One day's rows may lack a class, so the balance is that of all earlier rows.
  LossSpec& loss = data.spec.loss;
  for (size_t k = 0; loss.balance_classes && k < model.classes.size(); ++k) {
    loss.class_weights[model.classes[k]] =
        1 / (static_cast<double>(model.classes.size()) * std::max(model.baseline[k], 1e-12));
  }
  loss.balance_classes = false;
  return data;
}

// Two halves of the rows. A group stays together, if the rows name it.
std::array<std::vector<uint32_t>, 2> HalvesOf(const Job& job, const Table& table) {
  const Column* group = table.Find(job.spec().validation.group_column);
  std::vector<uint64_t> hashes;
  if (group != nullptr) {
    if (auto names = Converter(table, {}).ToStrings(*group, /*numeric=*/true); names.ok())
      hashes = HashRows(std::array{Column{group->name, *std::move(names)}}, table.rows());
  }
  std::array<std::vector<uint32_t>, 2> halves;
  for (const uint32_t row : job.data.active) {
    halves.at(MixBits(hashes.empty() ? row : hashes[row]) % 2).push_back(row);
  }
  return halves;
}

// The problem that the earlier rows and the new ones pose together. Their weights sum to 1.
class Updater {
 public:
  Updater(const Job& job, const Model& model, const GrownFeatures& grown, const DesignMatrix& raw,
          const UpdateOptions& options)
      : job_(job), model_(model), grown_(grown), x_(raw) {
    const double earlier = (1 - options.forget) * model.curvature->weight;
    weight_ = earlier + job.responses.weights(std::span(job.data.active)).sum();
    share_ = earlier / weight_;
    lambda_ = model.summary.lambda * (options.keep_lambda ? 1 : model.curvature->weight / weight_);
    ChooseColumns(raw);
    RecallPast();
  }

  double weight() const { return weight_; }

  // Fits the past and these new rows. Where there are none, it gives the model's own coefficients.
  Solution Solve(const std::vector<uint32_t>& rows, const Coefficients& start, double tolerance) {
    Solution all{.coefficients = past_.center, .converged = true};
    if (rows.empty()) return all;
    const DesignMatrix x = x_.WithRows(rows);
    const Responses responses = ResponsesOf(job_, rows, weight_);
    const Index outputs = start.cols() / responses.targets.cols();
    for (Index fit = 0; fit < responses.targets.cols(); ++fit) {
      const UpdateObjective objective(x, job_.family().loss(), responses, penalty_, fit, past_);
      Point point = objective.At(start.middleCols(fit, outputs));
      const Solution one = DescendFrom(objective, point, *MethodFor(fit),
                                       {.tolerance = tolerance,
                                        .max_iterations = kMostIterations,
                                        .least_value = 1e-10 * point.value + 1e-300});
      if (lambda_ == 0 && past_.whole && !objective.coupled && tolerance < kHeldOutTolerance) {
        point.coefficients = objective.LeastNorm(point, penalty_scales_);
      }
      all.coefficients.middleCols(fit, outputs) = point.coefficients;
      all.iterations = std::max(all.iterations, one.iterations);
      all.objective += one.objective;
      all.measure = std::max(all.measure, one.measure);
    }
    return all;
  }

  Solution SolveAll() {
    // Least squares is solved to rounding, which its exact steps make cheap.
    const double wanted = *job_.spec().solver.tolerance;
    const bool exact = job_.family().quadratic() && past_.whole;
    Solution solution =
        Solve(job_.data.active, past_.center, exact ? 1e-20 : std::min(wanted, 1e-8));
    solution.converged = solution.measure <= wanted;
    solution.scores = x_.Multiply(solution.coefficients);
    return solution;
  }

  // Each new row's scores from the past and the other half of the rows.
  Matrix HeldOutScores(const std::array<std::vector<uint32_t>, 2>& halves) {
    Matrix scores(job_.responses.rows(), past_.center.cols());
    for (size_t h = 0; h < 2; ++h) {
      if (halves.at(h).empty()) continue;
      const Solution other = Solve(halves.at(1 - h), past_.center, kHeldOutTolerance);
      scores(std::span(halves.at(h)), Eigen::all) =
          x_.WithRows(halves.at(h)).Multiply(other.coefficients);
    }
    return scores(std::span(job_.data.active), Eigen::all);
  }

  // The model's numbers, with the curvature of all its rows.
  Model Assemble(const Solution& solution) const {
    const Index features = x_.features();
    Model model{.spec = model_.spec,
                .schema = grown_.schema,
                .inputs_unordered = model_.inputs_unordered,
                .features = grown_.features,
                .classes = model_.classes,
                .numeric_classes = model_.numeric_classes};
    if (!model.spec.features.automatic) model.spec.penalty.lambdas = {lambda_};
    const Coefficients all = solution.coefficients / job_.target_scale;
    const Coefficients slopes = coordinates_.scales.asDiagonal() * all.topRows(features);
    const Vector at_centers =
        x_.intercept() ? Vector(all.bottomRows(1).transpose()) : Vector::Zero(all.cols());
    model.centers = Elements(coordinates_.centers);
    model.deviations = Elements(coordinates_.moments.deviations);
    model.means = x_.intercept() ? Elements(coordinates_.moments.means) : model.centers;
    model.coefficients = Elements(slopes);
    model.centered_intercepts = Elements(at_centers);
    model.intercepts = Elements(at_centers - slopes.transpose().lazyProduct(coordinates_.centers));
    model.summary = {.solver = "Newton-CG from the earlier rows' curvature",
                     .iterations = solution.iterations,
                     .passes = job_.watch.passes(),
                     .objective = solution.objective / job_.target_scale / job_.target_scale,
                     .stopping_measure = solution.measure,
                     .converged = solution.converged,
                     .lambda = lambda_,
                     .nonzero_count = static_cast<size_t>((slopes.array() != 0).count())};

    Hessians hessians{past_.whole, past_.hessians};
    for (Matrix& block : hessians.blocks) block.col(0) -= stiffness_;
    hessians.Add(x_, job_.family(), ResponsesOf(job_, job_.data.active, weight_), solution.scores,
                 x_.rows());
    model.curvature = {.weight = weight_, .scales = Elements(coordinates_.scales)};
    if (!x_.intercept()) model.curvature->means = Elements(coordinates_.moments.means);
    hessians.Store(*model.curvature);
    return model;
  }

  const DesignMatrix& x() const { return x_; }
  double share() const { return share_; }

 private:
  static constexpr size_t kMostIterations = 100;
  static constexpr double kHeldOutTolerance = 1e-5;

  // One number for each of the model's features, spread over the grown ones.
  Vector Grown(const std::vector<double>& values, double others = 0) const {
    Vector grown = Vector::Constant(x_.features(), others);
    for (size_t j = 0; j < values.size(); ++j) grown[grown_.places[j]] = values[j];
    return grown;
  }

  // Centres, scales and penalises the columns as a fit to all rows would.
  void ChooseColumns(const DesignMatrix& raw) {
    Moments moments{Grown(x_.intercept() ? model_.means : model_.curvature->means),
                    Grown(model_.deviations)};
    Vector scales_before;
    const Coordinates before = ChooseCoordinates(job_.spec(), raw, moments, scales_before);
    const Vector weights = job_.responses.weights(std::span(job_.data.active));
    MergeMoments(moments, FeatureMoments(raw, weights / weights.sum()), 1 - share_);
    coordinates_ = ChooseCoordinates(job_.spec(), raw, std::move(moments), penalty_scales_);
    x_ = raw.Scaled(coordinates_.centers, coordinates_.scales);
    penalty_ = {Vector::Zero(x_.width()), lambda_ * penalty_scales_.cwiseAbs2()};
    scales_before.head(x_.features()).array() *=
        coordinates_.scales.array() / before.scales.array();
    ridge_before_ = model_.summary.lambda * scales_before.cwiseAbs2();
  }

  void RecallPast() {
    const Index features = x_.features();
    const auto outputs = static_cast<Index>(model_.output_count());
    const Vector moved = Grown(model_.centers) - coordinates_.centers;
    Coefficients center = Coefficients::Zero(x_.width(), outputs);
    center(grown_.places, Eigen::all) = Eigen::Map<const Coefficients>(
        model_.coefficients.data(), std::ssize(grown_.places), outputs);
    if (x_.intercept()) {
      center.bottomRows(1) =
          Eigen::Map<const Coefficients>(model_.centered_intercepts.data(), 1, outputs) -
          moved.transpose().lazyProduct(center.topRows(features));
    }
    center.topRows(features).array().colwise() /= coordinates_.scales.array();
    center *= job_.target_scale;

    std::vector<Index> places = grown_.places;
    if (x_.intercept()) places.push_back(features);
    Vector ratios = Vector::Ones(x_.width());
    Vector shifts = Vector::Zero(x_.width());
    ratios.head(features) = coordinates_.scales.cwiseQuotient(Grown(model_.curvature->scales, 1));
    shifts.head(features) = coordinates_.scales.cwiseProduct(moved);
    Hessians hessians = Hessians::Of(*model_.curvature, std::ssize(places));
    hessians.ReduceTo(Hessians::FormFor(job_, x_.width()));
    hessians.Move(places, ratios, shifts);

    // At the earlier optimum, the loss's gradient balanced the penalty's.
    const Coefficients pull = ridge_before_.asDiagonal() * center;
    const double objective = model_.summary.objective * job_.target_scale * job_.target_scale;
    const double loss = std::max(0.0, objective - Dot(pull, center) / 2);
    stiffness_ = model_.spec.features.automatic ? TermStiffness(center, loss, hessians)
                                                : Vector::Zero(x_.width());
    for (Matrix& block : hessians.blocks) {
      block *= share_;
      block.col(0) += stiffness_;
    }
    past_ = {.center = std::move(center),
             .value = share_ * loss / (job_.family().softmax() ? 1 : static_cast<double>(outputs)),
             .gradient = -share_ * pull,
             .hessians = std::move(hessians.blocks),
             .whole = hessians.whole};
  }

  // Each automatic term had a prior of its own. Here the changes of its values get the variance
  // that shows between neighbouring values, so a smooth curve stays smooth, and a new level is
  // shrunk as the others were.
  Vector TermStiffness(const Coefficients& values, double loss, const Hessians& hessians) const {
    const Family& family = job_.family();
    const double dispersion = family.dispersion == Dispersion::kOne ? 1 : 2 * loss;
    // A term that came out flat can still gain a hundredth of the noise's size.
    const double least = 1e-4 * dispersion / hessians.blocks[0](x_.features(), 0);
    Vector stiffness = Vector::Zero(x_.width());
    Index first = 0;
    for (const SourceRun& run : grown_.features.SourceRuns()) {
      const Index size = static_cast<Index>(run.end) - first;
      const auto own = values.middleRows(first, size);
      const double variance =
          size == 1 ? own.cwiseAbs2().mean()
                    : (own.topRows(size - 1) - own.bottomRows(size - 1)).cwiseAbs2().mean() / 2;
      stiffness.segment(first, size)
          .setConstant(dispersion / weight_ / (variance + least + 1e-300));
      first += size;
    }
    return stiffness;
  }

  // One factorisation, of all rows at the earlier coefficients, guides every step of every solve.
  std::unique_ptr<Method> MethodFor(Index fit) {
    if (fit == std::ssize(guides_)) {
      const Responses responses = ResponsesOf(job_, job_.data.active, weight_);
      const UpdateObjective all(x_, job_.family().loss(), responses, penalty_, fit, past_);
      const Point point = all.At(past_.center.middleCols(fit, all.coupled ? job_.outputs() : 1));
      guides_.push_back(past_.whole ? BlockPreconditioner(all, point, {})
                                    : DiagonalPreconditioner(all, point));
    }
    return Newton("Newton-CG", [this, fit](const Objective&, const Point&) {
      return Preconditioner{std::cref(guides_[fit].solve)};
    });
  }

  const Job& job_;
  const Model& model_;
  const GrownFeatures& grown_;
  DesignMatrix x_;
  double weight_ = 0;
  double share_ = 0;  // of the earlier rows in that
  double lambda_ = 0;
  Coordinates coordinates_;
  Vector penalty_scales_;
  Penalty penalty_;
  Vector ridge_before_;
  Vector stiffness_;  // what the diagonal of the past's Hessian holds beside the rows' curvature
  PastLoss past_;
  std::vector<Preconditioner> guides_;
};

// The features, the copies of scores and coefficients that a descent holds, and the Hessians.
double UpdateBytes(const Job& job, const Model& model, const FeatureSet& features) {
  const double width = features.width() + 1.0;
  const double outputs = job.outputs();
  const double blocks =
      model.curvature->whole && width <= 1024 ? outputs * width * width : 2 * outputs * width;
  return 2.0 * features.BuildBytes(job.data.inputs, {}) + BaselineBytes(job, features) +
         BytesToEncode(model) +
         sizeof(double) *
             (job.responses.rows() * (10 * outputs + 8) + 20 * width * (outputs + 1) + 8 * blocks);
}

}  // namespace

absl::Status CheckUpdate(const Model& model, const UpdateOptions& options) {
  if (!(options.forget >= 0 && options.forget <= 1)) {
    return InvalidArgument("the share to forget must be from 0 to 1, not {}", options.forget);
  }
  const Spec& spec = model.spec;
  std::optional<std::string> cause = WhyNeverUpdated(spec);
  if (!cause && (!model.curvature || !spec.features.intercept || !spec.features.standardize ||
                 (spec.features.automatic && !*spec.features.intercept))) {
    cause =
        "it holds no curvature of its training rows, since it comes from an earlier release, "
        "Spark, JSON, an edit, a product or another library";
  }
  if (!cause) return absl::OkStatus();
  return Refusal(FaultReason::kModelLacks, "the model cannot be updated: {}", *cause)
      .Try("train it again on all rows");
}

absl::StatusOr<Model> Update(const Model& model, const Table& table, const UpdateOptions& options,
                             const TrainContext& context) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(CheckUpdate(model, options));
  if (context.progress) context.progress({Stage::kPreparing});
  const ReadingMemory reading = MemoryToRead(table, model.spec);
  const Watch watch(context.cancelled, context.reserve_memory);
  RETURN_IF_ERROR(watch.memory().Require(reading.kept + reading.passing));
  ASSIGN_OR_RETURN(TrainingData data, ReadNewRows(model, table));
  Job job(std::move(data), context);
  ASSIGN_OR_RETURN(const GrownFeatures grown,
                   WithNewLevels(model, job.data.inputs, job.data.weights(), context.limits));
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(job.Reserve(memory, grown.features.width(),
                              reading.kept + UpdateBytes(job, model, grown.features)));
  ASSIGN_OR_RETURN(const auto blocks, grown.features.Build(job.data.inputs, {}, nullptr,
                                                           UnseenLevels::kWarn, &job.watch));
  const DesignMatrix raw(blocks, job.data.active, *model.spec.features.intercept, job.watch);
  Updater updater(job, model, grown, raw, options);
  if (!std::isfinite(updater.weight())) {
    return InvalidArgument("the sum of the row weights overflows");
  }
  job.progress.Allot(1);
  job.progress.Report(Stage::kValidating, 0, 0.2);
  const Matrix held_scores = updater.HeldOutScores(HalvesOf(job, table));
  job.progress.Report(Stage::kFitting, 0, 0.6);
  const Solution solution = updater.SolveAll();
  RETURN_IF_ERROR(job.Alive());
  Model updated = updater.Assemble(solution);
  const UpdateFacts facts{.before = model,
                          .places = grown.places,
                          .forget = options.forget,
                          .share = updater.share(),
                          .x = updater.x(),
                          .scores = solution.scores,
                          .held_scores = held_scores};
  if (!AllFinite(updated.coefficients) || !AllFinite(updated.curvature->blocks)) {
    return InvalidArgument("the update overflows: the new rows are far beyond the earlier ones");
  }
  RETURN_IF_ERROR(AddUpdateRecord(job, facts, updated));
  updated.summary.fit_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  RETURN_IF_ERROR(updated.Check());
  return updated;
}

}  // namespace linserve
