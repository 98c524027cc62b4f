#include "server/api/methods.h"

#include <exception>
#include <new>

#include "server/api/drift_handlers.h"
#include "server/api/handlers.h"
#include "server/api/log_handlers.h"
#include "server/api/method_list.h"
#include "server/api/review_handlers.h"
#include "server/api/statistics_handlers.h"

namespace linserve::server {

std::vector<Method> Methods(Backend& backend) {
  using enum Role;
  using enum Use;
  const ModelFields reads = {{"model", kReads}};
  const ModelFields reads_streamed = {{"request.model", kReads}};
  const ModelFields lists = {{"name", kReads}};
  const ModelFields changes = {{"name", kChanges}};
  const ModelFields trains_streamed = {
      {"start.name", kCreates}, {"start.like", kReads}, {"start.update", kReads}};
  MethodList list(backend);
  list.Add("Predict", kScore, reads, handlers::Predict).at_once = true;
  list.Add("PredictStream", kScore, reads_streamed, handlers::PredictStream);
  list.Add("GetModel", kScore, reads, handlers::GetModel).at_once = true;
  list.Add("ListModels", kScore, lists, handlers::ListModels);
  list.Add("ListAliases", kScore, lists, handlers::ListAliases);
  list.Add("Evaluate", kPredict, reads, handlers::Evaluate);
  list.Add("EvaluateStream", kPredict, reads_streamed, handlers::EvaluateStream);
  list.Add("MeasureDrift", kPredict, reads, handlers::MeasureDrift);
  list.Add("MeasureDriftStream", kPredict, reads_streamed, handlers::MeasureDriftStream);
  list.Add("ListCoefficients", kPredict, reads, handlers::ListCoefficients);
  list.Add("GetInference", kPredict, reads, handlers::GetInference);
  list.Add("GetRatingTable", kPredict, reads, handlers::GetRatingTable);
  list.Add("ListEffects", kPredict, reads, handlers::ListEffects);
  list.Add("GetPath", kPredict, reads, handlers::GetPath);
  list.Add("GetDossier", kPredict, reads, handlers::GetDossier);
  list.Add("Compare", kPredict, {{"model", kReads}, {"candidate", kReads}}, handlers::Compare);
  list.Add("CompareStream", kPredict, {{"request.model", kReads}, {"request.candidate", kReads}},
           handlers::CompareStream);
  list.Add("ListAliasMoves", kPredict, lists, handlers::ListAliasMoves);
  list.Add("GetDrift", kMonitor, reads, handlers::GetDrift);
  list.Add("GetLog", kMonitor, lists, handlers::GetLog);
  list.Add("ListLoggedRows", kTrain, lists, handlers::ListLoggedRows);
  list.Add("SetLog", kTrain, changes, handlers::SetLog);
  list.Add("Label", kTrain, {{"model", kChanges}}, handlers::Label);
  list.Add("LabelStream", kTrain, {{"request.model", kChanges}}, handlers::LabelStream);
  list.Add("Train", kTrain, {{"name", kCreates}, {"like", kReads}, {"update", kReads}},
           handlers::Train)
      .lengthy = true;
  list.Add("TrainStream", kTrain, trains_streamed, handlers::TrainStream);
  list.Add("TrainDistributed", kTrain, trains_streamed, handlers::TrainDistributed);
  list.Add("ComputePass", kTrain, {}, handlers::ComputePass);
  list.Add("Edit", kTrain, {{"model", kChanges}}, handlers::Edit).lengthy = true;
  list.Add("EditStream", kTrain, {{"request.model", kChanges}}, handlers::EditStream);
  list.Add("Combine", kTrain, {{"name", kCreates}, {"model", kReads}, {"other_model", kReads}},
           handlers::Combine)
      .lengthy = true;
  list.Add("ExportModel", kTrain, reads, handlers::ExportModel);
  list.Add("ImportModel", kAdmin, {{"name", kCreates}}, handlers::ImportModel);
  list.Add("SetAlias", kAdmin, changes, handlers::SetAlias);
  list.Add("RollbackAlias", kAdmin, changes, handlers::RollbackAlias);
  list.Add("DeleteAlias", kAdmin, changes, handlers::DeleteAlias);
  list.Add("ProtectAlias", kAdmin, changes, handlers::ProtectAlias);
  list.Add("PruneModel", kAdmin, changes, handlers::PruneModel);
  list.Add("DeleteModel", kAdmin, {{"model", kChanges}}, handlers::DeleteModel);
  list.Add("Promote", kAdmin, {{"model", kChanges}}, handlers::Promote);
  list.Add("PromoteStream", kAdmin, {{"request.model", kChanges}}, handlers::PromoteStream);
  return list.Release();
}

absl::Status Guarded(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return ResourceExhausted(
        "the server ran out of memory; send less data, or set --max-memory to what the "
        "server can really get");
  } catch (const std::exception& error) {
    return absl::InternalError(fmt::format("unexpected failure: {}", error.what()));
  }
}

}  // namespace linserve::server
