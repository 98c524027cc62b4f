#include "inference/inference.pb.h"
#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"

// What tritonclient never sends. tests/inference has the tests with that client.
namespace linserve::e2e {
namespace {

class OpenInference : public testing::Test {
 protected:
  OpenInference() { client_.TrainLine("line", 2); }

  Reply<inference::ModelInferResponse> Infer(const std::string& fields) const {
    const auto request =
        FromJson<inference::ModelInferRequest>(R"({"model_name": "line", )" + fields + "}");
    const Reply<std::string> raw = client_.CallRaw("/inference.GRPCInferenceService/ModelInfer",
                                                   {request.SerializeAsString()});
    Reply<inference::ModelInferResponse> reply{raw.status};
    EXPECT_TRUE(reply.response.ParseFromString(raw.response));
    return reply;
  }

  HttpAnswer InferJson(const std::string& body, const std::string& headers = "") const {
    return Ask(server_, PostText("/v2/models/line/infer", body, headers));
  }

  TestServer server_{WithHttp({"--max-cell-bytes", "4"})};
  Client client_{server_};
};

TEST_F(OpenInference, ContentsAreAnsweredWithContentsAndJsonMayBeNestedOrNull) {
  const inference::ModelInferResponse response = Infer(R"("id": "7", "inputs": [{"name": "x",
      "datatype": "INT16", "shape": [2], "contents": {"int_contents": [1, -3]}}])")
                                                     .value();
  EXPECT_EQ(response.id(), "7");
  EXPECT_TRUE(response.raw_output_contents().empty());
  EXPECT_THAT(response.outputs(0).contents().fp64_contents(),
              ElementsAre(testing::DoubleNear(2, 1e-9), testing::DoubleNear(-6, 1e-9)));

  const nlohmann::json reply = InferJson(R"({"inputs": [
      {"name": "any", "datatype": "INT32", "shape": [2, 1], "data": [[5], [null]]}]})")
                                   .json();
  EXPECT_NEAR(reply["outputs"][0]["data"][0].get<double>(), 10, 1e-9);
  // Training's x was 0, 1, 4 and 9, and a missing cell is scored as their mean.
  EXPECT_NEAR(reply["outputs"][0]["data"][1].get<double>(), 7, 1e-9);
  EXPECT_THAT(reply["parameters"]["warnings"].get<std::string>(), HasSubstr("missing"));
}

TEST_F(OpenInference, ABareNanAnUnusedTensorAndABatchOfNoRowsAreTaken) {
  const nlohmann::json reply = InferJson(R"({"id": "\"NaN", "inputs": [
      {"name": "unused", "datatype": "FP64", "shape": [3], "data": [1, 2, 3]},
      {"name": "x", "datatype": "FP64", "shape": [1], "data": [NaN]}]})")
                                   .json();
  EXPECT_EQ(reply["id"], "\"NaN");
  EXPECT_NEAR(reply["outputs"][0]["data"][0].get<double>(), 7, 1e-9);
  const nlohmann::json none =
      InferJson(R"({"inputs": [{"name": "x", "datatype": "FP64", "shape": [0, 1], "data": []}]})")
          .json();
  EXPECT_EQ(none["outputs"][0]["shape"], nlohmann::json::array({0}));
  EXPECT_EQ(none["outputs"][0]["data"], nlohmann::json::array());
}

TEST_F(OpenInference, BadTensorsAreRefusedWithTheirCause) {
  const auto raw = [&](const char* datatype, const char* shape, const char* base64) {
    return Infer(fmt::format(R"("inputs": [{{"name": "x", "datatype": "{}", "shape": [{}]}}],
                                "raw_input_contents": [{}])",
                             datatype, shape, base64))
        .status;
  };
  const auto invalid = [](const char* text) {
    return FailsWith(StatusCode::INVALID_ARGUMENT, text);
  };
  const char* four_zeros = R"("AAAAAA==")";
  EXPECT_TRUE(raw("FP32", "1", four_zeros).ok());
  EXPECT_THAT(raw("FP32", "2000000000", four_zeros), invalid("there are 1"));
  EXPECT_THAT(raw("FP32", "4294967296, 4294967296", four_zeros), invalid("larger"));
  EXPECT_THAT(raw("FP32", "2000000000, 0", R"("")"), invalid("empty"));
  EXPECT_THAT(raw("FP32", "-1", four_zeros), invalid("empty"));
  EXPECT_THAT(raw("FP32", "", four_zeros), invalid("axes"));
  EXPECT_THAT(raw("FP64", "1", four_zeros), invalid("whole number"));
  EXPECT_THAT(raw("FP32", "1", R"("", "")"), invalid("2 raw_input_contents"));
  EXPECT_THAT(raw("INT8", "2, 2", four_zeros), invalid("vectors"));
  EXPECT_THAT(raw("FLOAT", "1", four_zeros), invalid("'FLOAT'"));
  EXPECT_THAT(raw("UINT64", "1", R"("//////////8=")"), invalid("2^63"));
  EXPECT_THAT(raw("FP16", "1", R"("AHw=")"), invalid("infinite"));
  EXPECT_THAT(raw("BYTES", "1", R"("/////w==")"), invalid("past the end"));
  EXPECT_THAT(raw("BYTES", "1", R"("AQAAAP8=")"), invalid("UTF-8"));
  EXPECT_THAT(raw("BYTES", "1", R"("BQAAADEyMzQ1")"),
              FailsWith(StatusCode::RESOURCE_EXHAUSTED, "--max-cell-bytes"));
}

TEST_F(OpenInference, BadBodiesAreRefusedWithTheirCause) {
  const auto tensor = [](const char* fields) {
    return fmt::format(R"({{"inputs": [{{"name": "x", "datatype": "INT8", {}}}]}})", fields);
  };
  const auto expect_refusal = [](const HttpAnswer& answer, const char* cause) {
    EXPECT_EQ(answer.status, 400) << cause;
    EXPECT_THAT(answer.json().value("error", ""), HasSubstr(cause));
  };
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"{\xff", "not JSON"},
      {"[]", "object"},
      {"{}", "needs 'inputs'"},
      {R"({"inputs": []})", "no inputs"},
      {R"({"inputs": [3]})", "input 1"},
      {std::string(100'000, '['), "nested"},
      {tensor(R"("shape": [1.5], "data": [1])"), "whole numbers"},
      {tensor(R"("shape": [1], "data": ["1"])"), "JSON string"},
      {tensor(R"("shape": [2], "data": [1])"), "needs 2 elements"},
      {tensor(R"("shape": [1], "parameters": {"binary_data_size": 1})"), "0 bytes left"}};
  for (const auto& [body, cause] : cases) expect_refusal(InferJson(body), cause);
  const std::string good = tensor(R"("shape": [1], "data": [1])");
  const auto header = [](size_t size) {
    return fmt::format("Inference-Header-Content-Length: {}\r\n", size);
  };
  expect_refusal(InferJson(good, header(999)), "Inference-Header-Content-Length");
  expect_refusal(InferJson(good + "??", header(good.size())), "no input claims");
}

}  // namespace
}  // namespace linserve::e2e
