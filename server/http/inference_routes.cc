#include "server/http/inference_routes.h"

#include <memory>
#include <span>

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "server/http/infer_request.h"
#include "server/http/infer_response.h"
#include "server/inference/inference_methods.h"

namespace linserve::server {
namespace {

template <typename Range>
nlohmann::json ArrayOf(const Range& range) {
  return nlohmann::json::array_t(range.begin(), range.end());
}

absl::StatusOr<HttpReply> ServerMetadataReply(const Message& message) {
  const auto& metadata = static_cast<const inference::ServerMetadataResponse&>(message);
  const nlohmann::json json = {{"name", metadata.name()},
                               {"version", metadata.version()},
                               {"extensions", ArrayOf(metadata.extensions())}};
  return HttpReply{.body = json.dump() + '\n'};
}

absl::StatusOr<HttpReply> ModelMetadataReply(const Message& message) {
  const auto& metadata = static_cast<const inference::ModelMetadataResponse&>(message);
  const auto describe = [](const auto& tensors) {
    nlohmann::json list = nlohmann::json::array();
    for (const auto& tensor : tensors) {
      list.push_back({{"name", tensor.name()},
                      {"datatype", tensor.datatype()},
                      {"shape", ArrayOf(tensor.shape())}});
    }
    return list;
  };
  const nlohmann::json json = {{"name", metadata.name()},
                               {"versions", ArrayOf(metadata.versions())},
                               {"platform", metadata.platform()},
                               {"inputs", describe(metadata.inputs())},
                               {"outputs", describe(metadata.outputs())}};
  return HttpReply{.body = json.dump() + '\n'};
}

// The model and version in a path.
struct ModelPath {
  std::string name;
  std::string version;

  template <typename Request>
  auto Decoder() const {
    return [*this](const std::string& /*body*/, Message* message) {
      static_cast<Request*>(message)->set_name(name);
      static_cast<Request*>(message)->set_version(version);
      return absl::OkStatus();
    };
  }
};

Route ModelReadyRoute(const Method* method, const ModelPath& model) {
  const auto encode = [model](const Message& message) -> absl::StatusOr<HttpReply> {
    const bool ready = static_cast<const inference::ModelReadyResponse&>(message).ready();
    if (!ready) return HttpReply{.status = 404, .body = InferenceError("no such model or version")};
    return HttpReply{.body = nlohmann::json{{"name", model.name}, {"ready", true}}.dump() + '\n'};
  };
  return {method, "GET", model.Decoder<inference::ModelReadyRequest>(), encode};
}

Route InferRoute(const Method* method, const ModelPath& model, const HttpRequest& request) {
  const auto binary = std::make_shared<BinaryOutputs>();
  const auto decode = [=, &request](const std::string& body, Message* message) -> absl::Status {
    auto* infer = static_cast<inference::ModelInferRequest*>(message);
    infer->set_model_name(model.name);
    infer->set_model_version(model.version);
    ASSIGN_OR_RETURN(*binary, DecodeInferRequest(request, body, infer));
    return absl::OkStatus();
  };
  const auto encode = [binary](const Message& message) {
    return EncodeInferResponse(static_cast<const inference::ModelInferResponse&>(message), *binary);
  };
  return {method, "POST", decode, encode, DeclaredJsonBytes(request).value_or(std::string::npos)};
}

}  // namespace

bool IsInferencePath(std::string_view path) { return path == "/v2" || path.starts_with("/v2/"); }

std::optional<Route> FindInferenceRoute(const std::vector<Method>& methods,
                                        const HttpRequest& request) {
  const auto method = [&](const char* name) {
    return FindMethod(methods, kInferenceServiceName, name);
  };
  const std::vector<std::string> words = absl::StrSplit(request.path, '/', absl::SkipEmpty());
  if (words.size() == 1) {
    return Route{method("ServerMetadata"), "GET",
                 [](const std::string& /*body*/, Message* /*request*/) { return absl::OkStatus(); },
                 ServerMetadataReply};
  }
  if (words.size() < 3 || words[1] != "models") return std::nullopt;
  const bool versioned = words.size() >= 5 && words[3] == "versions";
  const ModelPath model{words[2], versioned ? words[4] : ""};
  const auto rest = std::span(words).subspan(versioned ? 5 : 3);
  if (rest.empty()) {
    return Route{method("ModelMetadata"), "GET", model.Decoder<inference::ModelMetadataRequest>(),
                 ModelMetadataReply};
  }
  if (rest.size() > 1) return std::nullopt;
  if (rest[0] == "ready") return ModelReadyRoute(method("ModelReady"), model);
  if (rest[0] == "infer") return InferRoute(method("ModelInfer"), model, request);
  return std::nullopt;
}

std::string InferenceError(const std::string& message) {
  return nlohmann::json{{"error", message}}.dump() + '\n';
}

}  // namespace linserve::server
