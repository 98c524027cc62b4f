#include "server/http/connect.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "linserve/v1/training.pb.h"
#include "server/codec/fault_codec.h"
#include "server/codec/steady_text.h"
#include "server/http/key_order.h"
#include "server/http/quick_json.h"

namespace linserve::server {
namespace {

constexpr const char* kJsonType = "application/json";
constexpr const char* kProtoType = "application/proto";

absl::Status FromJson(const std::string& body, Message* request) {
  if (body.empty()) return absl::OkStatus();
  const auto status = google::protobuf::util::JsonStringToMessage(body, request);
  if (status.ok()) return absl::OkStatus();
  const std::string cause(status.message());
  return InvalidArgument("the body is not a {} in JSON: {}", std::string(request->GetTypeName()),
                         cause.starts_with(": ") ? cause.substr(2) : cause);
}

absl::StatusOr<HttpReply> ToJson(const Message& response) {
  HttpReply reply;
  ASSIGN_OR_RETURN(reply.body, SteadyJson(response, JsonKeys::kCamelCase));
  return reply;
}

absl::Status PredictRequestFromJson(const std::string& body, Message* request) {
  if (ParsePlainRequest(body, static_cast<v1::PredictRequest*>(request))) return absl::OkStatus();
  request->Clear();
  return FromJson(body, request);
}

absl::Status TrainRequestFromJson(const std::string& body, Message* message) {
  RETURN_IF_ERROR(FromJson(body, message));
  auto& request = static_cast<v1::TrainRequest&>(*message);
  if (request.has_rows() && request.column_order().empty()) {
    for (const std::string& key : KeyOrderOfRows(body)) request.add_column_order(key);
  }
  return absl::OkStatus();
}

absl::StatusOr<HttpReply> PredictResponseToJson(const Message& response) {
  std::optional<std::string> json = FlatMessageToJson(response);
  if (!json) return ToJson(response);
  return HttpReply{.body = *std::move(json) + '\n'};
}

absl::Status FromProto(const std::string& body, Message* request) {
  if (request->ParseFromString(body)) return absl::OkStatus();
  return InvalidArgument("the body is not a valid {}; check that its strings are UTF-8",
                         std::string(request->GetTypeName()));
}

absl::StatusOr<HttpReply> ToProto(const Message& response) {
  return HttpReply{.content_type = kProtoType, .body = response.SerializeAsString()};
}

}  // namespace

std::optional<Route> FindConnectRoute(const std::vector<Method>& methods,
                                      const HttpRequest& request) {
  const std::string prefix = fmt::format("/{}/", kServiceName);
  if (!request.path.starts_with(prefix)) return std::nullopt;
  const Method* method = FindMethod(methods, kServiceName, request.path.substr(prefix.size()));
  if (method == nullptr) return std::nullopt;
  if (request.MediaType() == kProtoType)
    return Route{method, "POST", FromProto, ToProto, /*json_bytes=*/0};
  if (method->request == &v1::PredictRequest::default_instance()) {
    return Route{method, "POST", PredictRequestFromJson, PredictResponseToJson};
  }
  if (method->request == &v1::TrainRequest::default_instance()) {
    return Route{method, "POST", TrainRequestFromJson, ToJson};
  }
  return Route{method, "POST", FromJson, ToJson};
}

bool HasConnectType(const HttpRequest& request) {
  const std::string type = request.MediaType();
  return type == kJsonType || type == kProtoType;
}

std::string ConnectError(const Outcome& outcome) {
  const std::string code = outcome.code == absl::StatusCode::kCancelled
                               ? "canceled"
                               : absl::AsciiStrToLower(absl::StatusCodeToString(outcome.code));
  nlohmann::json body = {{"code", code}, {"message", outcome.message}};
  for (const Fault& fault : outcome.faults) {
    const v1::Fault message = EncodeFault(fault);
    std::string value = absl::Base64Escape(message.SerializeAsString());
    value.erase(value.find_last_not_of('=') + 1);  // Connect leaves out the padding
    const absl::StatusOr<HttpReply> readable = ToJson(message);
    if (!readable.ok()) continue;
    body["details"].push_back({{"type", "linserve.v1.Fault"},
                               {"value", value},
                               {"debug", nlohmann::json::parse(readable->body)}});
  }
  return body.dump() + '\n';
}

}  // namespace linserve::server
