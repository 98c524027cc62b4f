#pragma once

#include "linserve/v1/comparison.pb.h"
#include "linserve/v1/evaluation.pb.h"
#include "linserve/v1/prediction.pb.h"
#include "linserve/v1/registry.pb.h"
#include "linserve/v1/rollout.pb.h"
#include "linserve/v1/training.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

// One function for each call of ModelService. They know no transport, and may wait.
namespace linserve::server::handlers {

absl::Status Train(Backend&, Call&, const v1::TrainRequest&, v1::TrainResponse*);
absl::Status TrainStream(Backend&, Call&, Stream&);
absl::Status TrainDistributed(Backend&, Call&, Stream&);
absl::Status ComputePass(Backend&, Call&, Stream&);

absl::Status Predict(Backend&, Call&, const v1::PredictRequest&, v1::PredictResponse*);
absl::Status PredictStream(Backend&, Call&, Stream&);

absl::Status Evaluate(Backend&, Call&, const v1::EvaluateRequest&, v1::EvaluateResponse*);
absl::Status EvaluateStream(Backend&, Call&, Stream&);

absl::Status Compare(Backend&, Call&, const v1::CompareRequest&, v1::CompareResponse*);
absl::Status CompareStream(Backend&, Call&, Stream&);
absl::Status Promote(Backend&, Call&, const v1::PromoteRequest&, v1::PromoteResponse*);
absl::Status PromoteStream(Backend&, Call&, Stream&);

absl::Status GetModel(Backend&, Call&, const v1::GetModelRequest&, v1::GetModelResponse*);
absl::Status ListCoefficients(Backend&, Call&, const v1::ListCoefficientsRequest&,
                              v1::ListCoefficientsResponse*);
absl::Status ListModels(Backend&, Call&, const v1::ListModelsRequest&, v1::ListModelsResponse*);
absl::Status DeleteModel(Backend&, Call&, const v1::DeleteModelRequest&, v1::DeleteModelResponse*);
absl::Status PruneModel(Backend&, Call&, const v1::PruneModelRequest&, v1::PruneModelResponse*);

absl::Status SetAlias(Backend&, Call&, const v1::SetAliasRequest&, v1::SetAliasResponse*);
absl::Status RollbackAlias(Backend&, Call&, const v1::RollbackAliasRequest&,
                           v1::RollbackAliasResponse*);
absl::Status DeleteAlias(Backend&, Call&, const v1::DeleteAliasRequest&, v1::DeleteAliasResponse*);
absl::Status ProtectAlias(Backend&, Call&, const v1::ProtectAliasRequest&,
                          v1::ProtectAliasResponse*);
absl::Status ListAliases(Backend&, Call&, const v1::ListAliasesRequest&, v1::ListAliasesResponse*);
absl::Status ListAliasMoves(Backend&, Call&, const v1::ListAliasMovesRequest&,
                            v1::ListAliasMovesResponse*);

absl::Status ExportModel(Backend&, Call&, Stream&);
absl::Status ImportModel(Backend&, Call&, Stream&);

}  // namespace linserve::server::handlers
