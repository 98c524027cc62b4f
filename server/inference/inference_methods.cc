#include "server/inference/inference_methods.h"

#include <string>
#include <utility>

#include <absl/strings/str_join.h>

#include "server/api/method_list.h"
#include "server/api/predicting.h"
#include "server/api/requests.h"
#include "server/codec/warning_codec.h"
#include "server/inference/inputs.h"
#include "server/inference/outputs.h"

namespace linserve::server {
namespace {

using inference::ModelInferRequest;
using inference::ModelInferResponse;

constexpr size_t kMostVersionsListed = 100'000;
constexpr size_t kLongestWarnings = 4096;

std::string ModelText(const std::string& name, const std::string& version) {
  return version.empty() ? name : name + "@" + version;
}

std::string_view RoutingKey(const ModelInferRequest& request) {
  const auto found = request.parameters().find("routing_key");
  if (found == request.parameters().end()) return {};
  return found->second.string_param();
}

absl::Status ServerLive(Backend& /*backend*/, Call& /*call*/,
                        const inference::ServerLiveRequest& /*request*/,
                        inference::ServerLiveResponse* response) {
  response->set_live(true);
  return absl::OkStatus();
}

absl::Status ServerReady(Backend& backend, Call& /*call*/,
                         const inference::ServerReadyRequest& /*request*/,
                         inference::ServerReadyResponse* response) {
  response->set_ready(backend.CheckReady().ok());
  return absl::OkStatus();
}

absl::Status ServerMetadata(Backend& /*backend*/, Call& /*call*/,
                            const inference::ServerMetadataRequest& /*request*/,
                            inference::ServerMetadataResponse* response) {
  response->set_name("linserve");
  response->set_version(LINSERVE_VERSION);
  response->add_extensions("binary_tensor_data");
  return absl::OkStatus();
}

absl::Status ModelReady(Backend& backend, Call& call, const inference::ModelReadyRequest& request,
                        inference::ModelReadyResponse* response) {
  const absl::Status status =
      ResolveStable(backend, call, ModelText(request.name(), request.version())).status();
  response->set_ready(status.ok());
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::Status ModelMetadata(Backend& backend, Call& call,
                           const inference::ModelMetadataRequest& request,
                           inference::ModelMetadataResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr version,
                   ResolveStable(backend, call, ModelText(request.name(), request.version())));
  response->set_name(version->id.name);
  response->set_platform("linserve");
  ASSIGN_OR_RETURN(const auto listings,
                   backend.registry.List(version->id.name, {}, kMostVersionsListed));
  for (const auto& listing : listings) response->add_versions(std::to_string(listing.version()));
  DescribeInputs(version->model.schema, response);
  DescribeOutputs(version->model, response);
  return absl::OkStatus();
}

absl::Status Infer(Backend& backend, Call& call, const VersionPtr& version, const Table& table,
                   const ModelInferRequest& request, ModelInferResponse* response) {
  const Model& model = version->model;
  ASSIGN_OR_RETURN(const std::vector<Output> outputs, ChooseOutputs(model, request));
  // Batching proxies send a batch of no rows, and expect outputs of none.
  Predictions predictions;
  if (table.rows() > 0) {
    ASSIGN_OR_RETURN(predictions, PredictForOneReply(backend, call, version, table,
                                                     OptionsFor(outputs), "send fewer rows"));
  }

  response->set_model_name(version->id.name);
  response->set_model_version(std::to_string(version->id.number));
  response->set_id(request.id());
  EncodeOutputs(model, predictions, outputs, !request.raw_input_contents().empty(), response);
  if (!predictions.warnings.empty()) {
    const std::string lines =
        absl::StrJoin(predictions.warnings, "\n",
                      [](std::string* out, const Warning& warning) { *out += warning.message; });
    (*response->mutable_parameters())["warnings"].set_string_param(
        Shortened(lines, kLongestWarnings));
  }
  return absl::OkStatus();
}

absl::Status ModelInfer(Backend& backend, Call& call, const ModelInferRequest& request,
                        ModelInferResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr version,
                   Resolve(backend, call, ModelText(request.model_name(), request.model_version()),
                           RoutingKey(request)));
  ASSIGN_OR_RETURN(const Table table, DecodeInputs(request, version->model, backend.limits.table));
  return Infer(backend, call, version, table, request, response);
}

// Health needs no token, and must not wait behind other calls.
void MakeProbe(Method& method) {
  method.open = true;
  method.at_once = true;
}

}  // namespace

void AddInferenceMethods(Backend& backend, std::vector<Method>& methods) {
  MethodList list(backend);
  MakeProbe(list.Add("ServerLive", Role::kScore, {}, ServerLive));
  MakeProbe(list.Add("ServerReady", Role::kScore, {}, ServerReady));
  list.Add("ServerMetadata", Role::kScore, {}, ServerMetadata).at_once = true;
  list.Add("ModelReady", Role::kScore, {{"name", Use::kProbes}}, ModelReady).at_once = true;
  list.Add("ModelMetadata", Role::kScore, {{"name", Use::kReads}}, ModelMetadata);
  list.Add("ModelInfer", Role::kScore, {{"model_name", Use::kReads}}, ModelInfer).at_once = true;
  for (Method& method : list.Release()) {
    method.service = kInferenceServiceName;
    methods.push_back(std::move(method));
  }
}

}  // namespace linserve::server
