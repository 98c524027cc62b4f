#include "server/http/infer_request.h"

#include <algorithm>
#include <array>
#include <limits>

#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "core/data/spelling.h"
#include "server/inference/raw_tensor.h"

namespace linserve::server {
namespace {

using Json = nlohmann::json;
using TensorRequest = inference::ModelInferRequest::InferInputTensor;
using JsonTest = bool (Json::*)() const noexcept;

// An object of the request, which knows what to call itself in an error.
struct JsonPart {
  const Json& object;
  std::string name;

  // Null if the member is absent or null.
  absl::StatusOr<const Json*> Optional(const char* key, JsonTest test, const char* kind) const {
    if (!object.is_object()) return InvalidArgument("{} must be a JSON object", name);
    const auto found = object.find(key);
    if (found == object.end() || found->is_null()) return nullptr;
    if (((*found).*test)()) return &*found;
    return InvalidArgument("{}: '{}' must be {}", name, key, kind);
  }

  absl::StatusOr<const Json*> Required(const char* key, JsonTest test, const char* kind) const {
    ASSIGN_OR_RETURN(const Json* member, Optional(key, test, kind));
    if (member == nullptr) return InvalidArgument("{} needs '{}', {}", name, key, kind);
    return member;
  }

  absl::StatusOr<const Json*> Parameter(const char* key, JsonTest test, const char* kind) const {
    ASSIGN_OR_RETURN(const Json* all, Optional("parameters", &Json::is_object, "an object"));
    if (all == nullptr) return nullptr;
    return JsonPart{*all, name}.Optional(key, test, kind);
  }

  absl::StatusOr<std::string> Text(const char* key) const {
    ASSIGN_OR_RETURN(const Json* text, Required(key, &Json::is_string, "a string"));
    return text->get<std::string>();
  }
};

bool FitsInt64(const Json& value) {
  return value.is_number_integer() && (!value.is_number_unsigned() || value.get<int64_t>() >= 0);
}

void Flatten(const Json& data, std::vector<const Json*>& elements) {
  if (!data.is_array()) return elements.push_back(&data);
  for (const Json& part : data) Flatten(part, elements);
}

// JSON numbers keep all their digits, so the datatype is widened: to FP64, unless it is a whole
// one and no element is missing.
std::string WidenedDatatype(const std::string& datatype, const std::vector<const Json*>& elements) {
  constexpr std::array kWhole = {"INT8",  "INT16",  "INT32",  "INT64",
                                 "UINT8", "UINT16", "UINT32", "UINT64"};
  if (std::ranges::count(kWhole, datatype) > 0) {
    return std::ranges::any_of(elements, &Json::is_null) ? "FP64" : "INT64";
  }
  return datatype == "FP16" || datatype == "FP32" ? "FP64" : datatype;
}

absl::Status DataToRaw(const JsonPart& input, TensorRequest* tensor, std::string& raw) {
  ASSIGN_OR_RETURN(const Json* data, input.Required("data", &Json::is_array, "a list"));
  std::vector<const Json*> elements;
  Flatten(*data, elements);
  const std::string type = WidenedDatatype(tensor->datatype(), elements);
  for (size_t i = 0; i < elements.size(); ++i) {
    const Json& element = *elements[i];
    if (type == "FP64" && (element.is_number() || element.is_null())) {
      AppendRawNumber(
          element.is_null() ? std::numeric_limits<double>::quiet_NaN() : element.get<double>(),
          raw);
    } else if (type == "INT64" && FitsInt64(element)) {
      AppendRawNumber(element.get<int64_t>(), raw);
    } else if (type == "BOOL" && element.is_boolean()) {
      AppendRawNumber(element.get<bool>(), raw);
    } else if (type == "BYTES" && (element.is_string() || element.is_null())) {
      AppendRawString(element.is_null() ? "" : element.get<std::string>(), raw);
    } else {
      return InvalidArgument("{}: element {} is a JSON {} that the datatype {} cannot hold",
                             input.name, i + 1, element.type_name(), Quoted(tensor->datatype()));
    }
  }
  tensor->set_datatype(type);
  return absl::OkStatus();
}

// Takes a binary input's bytes off the front of `bytes`.
absl::Status DecodeJsonInput(const Json& json, std::string_view& bytes,
                             inference::ModelInferRequest* message) {
  TensorRequest* tensor = message->add_inputs();
  std::string& raw = *message->add_raw_input_contents();
  JsonPart input{json, fmt::format("input {}", message->inputs_size())};
  ASSIGN_OR_RETURN(*tensor->mutable_name(), input.Text("name"));
  input.name = "tensor " + Quoted(tensor->name());
  ASSIGN_OR_RETURN(*tensor->mutable_datatype(), input.Text("datatype"));
  ASSIGN_OR_RETURN(const Json* shape, input.Required("shape", &Json::is_array, "a list"));
  for (const Json& size : *shape) {
    if (!FitsInt64(size)) return InvalidArgument("{}: a shape holds whole numbers", input.name);
    tensor->add_shape(size.get<int64_t>());
  }
  ASSIGN_OR_RETURN(const Json* share,
                   input.Parameter("binary_data_size", &Json::is_number_unsigned, "a count"));
  if (share == nullptr) return DataToRaw(input, tensor, raw);
  const auto size = share->get<size_t>();
  if (size > bytes.size()) {
    return InvalidArgument("{}: binary_data_size is {}, and the body has {} bytes left", input.name,
                           size, bytes.size());
  }
  raw = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return absl::OkStatus();
}

absl::StatusOr<BinaryOutputs> DecodeJsonOutputs(const JsonPart& root,
                                                inference::ModelInferRequest* message) {
  ASSIGN_OR_RETURN(const Json* all,
                   root.Parameter("binary_data_output", &Json::is_boolean, "a boolean"));
  BinaryOutputs binary{.by_default = all != nullptr && all->get<bool>()};
  ASSIGN_OR_RETURN(const Json* outputs, root.Optional("outputs", &Json::is_array, "a list"));
  if (outputs == nullptr) return binary;
  for (const Json& json : *outputs) {
    auto* asked = message->add_outputs();
    const JsonPart output{json, fmt::format("output {}", message->outputs_size())};
    ASSIGN_OR_RETURN(*asked->mutable_name(), output.Text("name"));
    ASSIGN_OR_RETURN(const Json* own,
                     output.Parameter("binary_data", &Json::is_boolean, "a boolean"));
    binary.of_named.push_back(own == nullptr ? binary.by_default : own->get<bool>());
    // The method refuses some parameters, whatever their values.
    if (const auto parameters = json.find("parameters"); parameters != json.end()) {
      for (const auto& item : parameters->items()) (*asked->mutable_parameters())[item.key()];
    }
  }
  return binary;
}

// Python's clients write a missing number as a bare NaN, which is not JSON.
std::string WithNullForNan(std::string_view text) {
  std::string json;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!quoted && text.substr(i).starts_with("NaN")) {
      json += "null";
      i += 2;
      continue;
    }
    json += text[i];
    if (text[i] == '"') {
      quoted = !quoted;
    } else if (quoted && text[i] == '\\' && i + 1 < text.size()) {
      json += text[++i];
    }
  }
  return json;
}

absl::StatusOr<Json> ParseJsonPart(std::string_view text) {
  try {
    if (text.find("NaN") == std::string_view::npos) return Json::parse(text);
    return Json::parse(WithNullForNan(text));
  } catch (const Json::exception& error) {
    return InvalidArgument("the body is not JSON: {}", error.what());
  }
}

}  // namespace

std::optional<size_t> DeclaredJsonBytes(const HttpRequest& request) {
  const std::string header(request.Header("inference-header-content-length"));
  if (header.empty()) return std::nullopt;
  size_t bytes = 0;
  return absl::SimpleAtoi(header, &bytes) ? bytes : std::string::npos;
}

absl::StatusOr<BinaryOutputs> DecodeInferRequest(const HttpRequest& request,
                                                 const std::string& body,
                                                 inference::ModelInferRequest* message) {
  const size_t json_bytes = DeclaredJsonBytes(request).value_or(body.size());
  if (json_bytes > body.size()) {
    return InvalidArgument("Inference-Header-Content-Length must be a number up to the body's {}",
                           body.size());
  }
  ASSIGN_OR_RETURN(const Json json, ParseJsonPart(std::string_view(body).substr(0, json_bytes)));
  const JsonPart root{json, "the request"};
  ASSIGN_OR_RETURN(const Json* id, root.Optional("id", &Json::is_string, "a string"));
  if (id != nullptr) message->set_id(id->get<std::string>());
  ASSIGN_OR_RETURN(const Json* key, root.Parameter("routing_key", &Json::is_string, "a string"));
  if (key != nullptr) {
    (*message->mutable_parameters())["routing_key"].set_string_param(key->get<std::string>());
  }
  ASSIGN_OR_RETURN(const Json* inputs, root.Required("inputs", &Json::is_array, "a list"));
  std::string_view bytes = std::string_view(body).substr(json_bytes);
  for (const Json& input : *inputs) RETURN_IF_ERROR(DecodeJsonInput(input, bytes, message));
  if (!bytes.empty()) {
    return InvalidArgument("the body ends with {} bytes that no input claims", bytes.size());
  }
  return DecodeJsonOutputs(root, message);
}

}  // namespace linserve::server
