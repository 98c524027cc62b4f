#include "core/train/train.h"

#include <chrono>
#include <utility>

#include "core/train/final_fit.h"

namespace linserve {
absl::StatusOr<Model> Train(const Table& table, const Spec& spec, const TrainContext& context) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(CheckSpec(spec));
  if (context.progress) context.progress({Stage::kPreparing});
  ASSIGN_OR_RETURN(TrainingData data, ReadTrainingData(table, spec, context.limits));
  const Job job(std::move(data), context);

  ASSIGN_OR_RETURN(Choice choice, Choose(job));
  if (!choice.design) {
    const bool precise = choice.lambda == 0 || job.spec().loss.kind == LossKind::kSquared;
    ASSIGN_OR_RETURN(choice.design, BuildDesign(job, choice.features, job.data.active, {precise}));
  }
  ASSIGN_OR_RETURN(Model model, FitChoice(job, choice, ErrorsOfScores));
  model.summary.fit_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return model;
}

}  // namespace linserve
