#include "server/http/infer_response.h"

#include <utility>

#include <nlohmann/json.hpp>

#include "server/inference/raw_tensor.h"

namespace linserve::server {
namespace {

nlohmann::json RawToData(const std::string& datatype, const std::string& raw) {
  if (datatype == "FP64") return RawNumbers<double>(raw);
  if (datatype == "INT64") return RawNumbers<int64_t>(raw);
  return RawStrings(raw).value_or(std::vector<std::string>());
}

}  // namespace

HttpReply EncodeInferResponse(const inference::ModelInferResponse& response,
                              const BinaryOutputs& binary) {
  nlohmann::json json = {{"model_name", response.model_name()},
                         {"model_version", response.model_version()}};
  if (!response.id().empty()) json["id"] = response.id();
  for (const auto& parameter : response.parameters()) {
    json["parameters"][parameter.first] = parameter.second.string_param();
  }
  std::string bytes;
  for (int i = 0; i < response.outputs_size(); ++i) {
    const auto& output = response.outputs(i);
    const std::string& raw = response.raw_output_contents(i);
    nlohmann::json tensor = {
        {"name", output.name()},
        {"datatype", output.datatype()},
        {"shape", std::vector<int64_t>(output.shape().begin(), output.shape().end())}};
    if (binary.Has(i)) {
      tensor["parameters"]["binary_data_size"] = raw.size();
      bytes += raw;
    } else {
      tensor["data"] = RawToData(output.datatype(), raw);
    }
    json["outputs"].push_back(std::move(tensor));
  }
  HttpReply reply{.body = json.dump() + '\n'};
  if (bytes.empty()) return reply;
  reply.content_type = "application/octet-stream";
  reply.headers["Inference-Header-Content-Length"] = std::to_string(reply.body.size());
  reply.body += bytes;
  return reply;
}

}  // namespace linserve::server
