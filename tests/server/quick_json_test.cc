#include "server/http/quick_json.h"

#include <cmath>
#include <string>

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

namespace linserve::server {
namespace {

TEST(QuickJson, ReadsAPlainRequestAsProtobufDoes) {
  for (const std::string json : {
           R"({"model": "m@2", "rows": [{"x": 1, "y": -2.5e-3, "z": null, "b": true}]})",
           R"({"rows": [{"é\n": "\ud83d\ude00\u0000"}, {}], "routingKey": "k", "model": "m"})",
           R"({"rows": [{"v": [1, null, [0.1], "a"], "w": []}, [1], 7], "routing_key": "k"})",
           R"({"rows": []})",
           "{}",
       }) {
    v1::PredictRequest quick;
    v1::PredictRequest usual;
    ASSERT_TRUE(ParsePlainRequest(json, &quick)) << json;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, &usual).ok()) << json;
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(quick, usual)) << json;
  }
}

TEST(QuickJson, DeclinesEveryOtherRequest) {
  for (const char* json :
       {"", "[]", "1", R"({"rows": null})", R"({"rows": {}})", R"({"rows": "a"})",
        R"({"model": 1})", R"({"model": ["a"]})", R"({"model": {}})", R"({"options": {}})",
        R"({"rows": [], "rows": []})", R"({"model": "a", "model": "b"})",
        R"({"rows": [{"x": 1, "x": 2}]})", R"({"rows": [{"x": {}}]})", R"({"rows": [{"x": [{}]}]})",
        R"({"rows": [{"x": 9007199254740993}]})", R"({"rows": [{"x": 1e999}]})",
        R"({"rows": [{"x": 1}]} x)", "{\"model\": \"\xff\"}"}) {
    v1::PredictRequest request;
    EXPECT_FALSE(ParsePlainRequest(json, &request)) << json;
  }
}

TEST(QuickJson, WritesAFlatReplyThatProtobufReadsBack) {
  v1::PredictResponse reply;
  reply.set_name("m");
  reply.set_version(3);
  reply.set_row_count(2);
  reply.add_labels("a b");
  for (const double value : {0.1, 1.0 / 3, 5e-300, -1e22, 2.0}) reply.add_values(value);
  const std::string json = FlatMessageToJson(reply).value_or("");
  v1::PredictResponse read;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, &read).ok()) << json;
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(read, reply)) << json;

  read.add_values(NAN);
  EXPECT_FALSE(FlatMessageToJson(read));
  reply.add_labels("\"");
  EXPECT_FALSE(FlatMessageToJson(reply));
}

}  // namespace
}  // namespace linserve::server
