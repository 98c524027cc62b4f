#include "server/api/methods.h"

#include <exception>
#include <new>

#include "server/api/drift_handlers.h"
#include "server/api/handlers.h"
#include "server/api/method_list.h"
#include "server/api/statistics_handlers.h"

namespace linserve::server {

std::vector<Method> Methods(Backend& backend) {
  MethodList list(backend);
  list.Add("Predict", Role::kPredict, handlers::Predict).at_once = true;
  list.Add("PredictStream", Role::kPredict, handlers::PredictStream);
  list.Add("Evaluate", Role::kPredict, handlers::Evaluate);
  list.Add("EvaluateStream", Role::kPredict, handlers::EvaluateStream);
  list.Add("GetDrift", Role::kMonitor, handlers::GetDrift);
  list.Add("MeasureDrift", Role::kPredict, handlers::MeasureDrift);
  list.Add("MeasureDriftStream", Role::kPredict, handlers::MeasureDriftStream);
  list.Add("GetModel", Role::kPredict, handlers::GetModel).at_once = true;
  list.Add("ListCoefficients", Role::kPredict, handlers::ListCoefficients);
  list.Add("GetInference", Role::kPredict, handlers::GetInference);
  list.Add("GetRatingTable", Role::kPredict, handlers::GetRatingTable);
  list.Add("ListEffects", Role::kPredict, handlers::ListEffects);
  list.Add("GetPath", Role::kPredict, handlers::GetPath);
  list.Add("Compare", Role::kPredict, handlers::Compare);
  list.Add("CompareStream", Role::kPredict, handlers::CompareStream);
  list.Add("ListModels", Role::kPredict, handlers::ListModels);
  list.Add("ListAliases", Role::kPredict, handlers::ListAliases);
  list.Add("ListAliasMoves", Role::kPredict, handlers::ListAliasMoves);
  list.Add("Train", Role::kTrain, handlers::Train).lengthy = true;
  list.Add("TrainStream", Role::kTrain, handlers::TrainStream);
  list.Add("TrainDistributed", Role::kTrain, handlers::TrainDistributed);
  list.Add("ComputePass", Role::kTrain, handlers::ComputePass);
  list.Add("ExportModel", Role::kTrain, handlers::ExportModel);
  list.Add("ImportModel", Role::kAdmin, handlers::ImportModel);
  list.Add("SetAlias", Role::kAdmin, handlers::SetAlias);
  list.Add("RollbackAlias", Role::kAdmin, handlers::RollbackAlias);
  list.Add("DeleteAlias", Role::kAdmin, handlers::DeleteAlias);
  list.Add("DeleteModel", Role::kAdmin, handlers::DeleteModel);
  list.Add("PruneModel", Role::kAdmin, handlers::PruneModel);
  list.Add("Promote", Role::kAdmin, handlers::Promote);
  list.Add("PromoteStream", Role::kAdmin, handlers::PromoteStream);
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
