#include "core/train/train.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/design/design_memory.h"
#include "core/diagnose/curve_gain.h"
#include "core/drift/baseline.h"
#include "core/eval/overlap.h"
#include "core/linalg/parallel.h"
#include "core/prepare/reading_memory.h"
#include "core/prepare/repeated_rows.h"
#include "core/revise/controls.h"
#include "core/search/links.h"
#include "core/train/absorbed_model.h"
#include "core/train/automatic_model.h"
#include "core/train/final_fit.h"
#include "core/train/hessians.h"
#include "core/train/loss_parameter.h"
#include "core/train/refits.h"
#include "core/train/term_spreads.h"

namespace linserve {
namespace {

absl::StatusOr<Model> FitPlain(const Job& job) {
  job.progress.Allot(0.75);
  ASSIGN_OR_RETURN(Choice choice, Choose(job));
  if (!choice.design) {
    const bool precise = choice.lambda == 0 || job.family().quadratic();
    ASSIGN_OR_RETURN(choice.design, BuildDesign(job, choice.features, job.data.active, {precise}));
  }
  MemoryClaim path_memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(ReserveRefits(job, choice, path_memory));
  std::vector<PathStep> path = FollowLassoPath(job, choice);
  Design& design = *choice.design;
  FinalFitSteps steps = StepsForRows(job, design);
  steps.extend = [&](const Fit& fit, Model& model) -> absl::Status {
    RETURN_IF_ERROR(AddCurvature(job, design, fit, model));
    // So few rows make no fit noticeably slower, and show any gain that is worth a hint.
    const double gain = GainOfCurves(job, design, fit, 2000).share;
    model.summary.curve_gain = gain >= 0.05 ? gain : 0;
    AddLassoPath(job, choice, fit, std::move(path), model);
    return AddResidualQuantiles(job, choice, fit, model);
  };
  return FitChoice(job, choice, steps);
}

absl::StatusOr<Model> FitAutomatic(Job& job) {
  ASSIGN_OR_RETURN(std::optional<Model> curved, FitAutomaticModel(job));
  if (curved) {
    RETURN_IF_ERROR(AddCurvatureOfTables(job, *curved));
    return *std::move(curved);
  }
  ASSIGN_OR_RETURN(Model plain, FitPlain(job));
  plain.summary.curve_gain = 0;  // validation has settled that
  return plain;
}

// Whether the model's means are those of the rows, with each counted once.
bool HasPlainMeans(const Job& job) {
  const Vector& weights = job.responses.weights;
  const std::vector<uint32_t>& rows = job.data.active;
  return job.spec().features.intercept.value_or(true) &&
         std::ranges::all_of(rows, [&](uint32_t row) { return weights[row] == weights[rows[0]]; });
}

}  // namespace

absl::StatusOr<Model> Train(const Table& table, const Spec& spec, const TrainContext& context) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(CheckSpec(spec));
  if (context.progress) context.progress({Stage::kPreparing});
  const ReadingMemory reading = MemoryToRead(table, spec);
  const Watch watch(context.cancelled, context.reserve_memory);
  RETURN_IF_ERROR(watch.memory().Require(reading.kept + reading.passing));
  ASSIGN_OR_RETURN(TrainingData data, ReadTrainingData(table, spec, context.limits, watch));
  RETURN_IF_ERROR(gam::ResolveLink(data));
  RETURN_IF_ERROR(CheckControls(data));
  const size_t given_rows = data.active.size();
  const double copies = spec.features.automatic ? RepeatCountedRows(data) : 0;
  Job job(std::move(data), context);
  // The job has its own responses, and each design weighs the rows that it sees.
  const double own =
      copies + sizeof(double) * (job.responses.targets.size() + 3.0 * job.responses.rows());
  MemoryClaim memory = ClaimOn(&job.watch);
  RETURN_IF_ERROR(memory.Resize(reading.kept + own, reading.passing));
  if (job.family().needs_parameter()) RETURN_IF_ERROR(EstimateLossParameter(job));

  ASSIGN_OR_RETURN(Model model, spec.features.automatic       ? FitAutomatic(job)
                                : spec.absorb_columns.empty() ? FitPlain(job)
                                                              : FitAbsorbedModel(job));
  if (!spec.control_columns.empty()) {
    RETURN_IF_ERROR(RemoveControls(job, model));
    std::vector<Column> columns = job.data.inputs.columns();
    std::erase_if(columns, [&](const Column& column) {
      return std::ranges::count(model.schema, column.name, &InputColumn::name) == 0;
    });
    job.data.inputs = job.data.inputs.WithColumns(std::move(columns));
  }
  if (job.family().multiplicative()) model.largest_rates = LargestRates(job.data);
  RETURN_IF_ERROR(job.Require(model.feature_count(),
                              BytesToEncode(model) / 3 + BaselineBytes(job, model.features)));
  const auto rows = std::span(job.data.active).first(given_rows);
  model.summary.rows = given_rows;
  RETURN_IF_ERROR(MeasureTermSpreads(job, model));
  std::vector<uint32_t> row_hashes;
  ParallelInvoke(
      [&] { AddDriftBaseline(job.data.inputs, rows, copies == 0 && HasPlainMeans(job), model); },
      [&] {
        row_hashes = HashTrainingRows(model, job.data.inputs, job.data.responses.targets, rows);
      });
  model.row_hashes = std::move(row_hashes);
  RETURN_IF_ERROR(job.Alive());
  if (context.reserve_memory) {
    RETURN_IF_ERROR(
        context.reserve_memory(static_cast<size_t>(reading.kept + own + BytesToEncode(model))));
  }
  model.summary.fit_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return model;
}

}  // namespace linserve
