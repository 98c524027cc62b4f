#include "server/http/quick_json.h"

#include <cmath>
#include <string>

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include "server/api/requests.h"
#include "server/codec/fingerprint.h"
#include "server/codec/table_builder.h"

namespace linserve::server {
namespace {

// Of the names, the types and the cells, as a fit or a prediction gets them.
std::string FingerprintOf(const v1::PredictRequest& request) {
  const absl::StatusOr<Table> table = DecodeData(request, ServerLimits());
  EXPECT_TRUE(table.ok()) << table.status();
  TableBuilder builder([](size_t) { return absl::OkStatus(); });
  EXPECT_TRUE(builder.Append(table.value_or(Table())).ok());
  return Fingerprinter().Of(builder.Finish().value_or(Table()));
}

TEST(QuickJson, ReadsPlainRowsIntoTheTableThatProtobufsRowsGive) {
  for (
      const std::string json : {
          R"({"model": "m@2", "rows": [{"x": 1, "y": -2.5e-3, "z": null, "b": true}]})",
          R"({"rows": [{"x": [-0, -0.0, 0.1, 2.2250738585072011e-308, 1.00000000000000011102230246251566]}]})",
          R"({"rows": [{"é\n": "\ud83d\ude00\u0000"}], "routingKey": "k", "model": "m"})",
          R"({"rows": [{"v": [1, null], "w": 1}, {"w": 2, "v": [3, 4]}], "routing_key": "k"})",
          R"({"rows": [{"n": null, "s": null, "b": null}, {"n": 2, "s": "", "b": false},
                        {"b": null, "n": null, "s": null}, {"s": "a", "n": 3, "b": true},
                        {"n": null, "s": null, "b": null}]})",
      }) {
    v1::PredictRequest quick;
    v1::PredictRequest usual;
    ASSERT_TRUE(ParsePlainRequest(json, &quick)) << json;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, &usual).ok()) << json;
    EXPECT_EQ(FingerprintOf(quick), FingerprintOf(usual)) << json;
    EXPECT_EQ(quick.model(), usual.model());
    EXPECT_EQ(quick.routing_key(), usual.routing_key());
  }
}

TEST(QuickJson, DeclinesRowsThatMakeNoPlainTable) {
  for (const std::string rows :
       {"", "{}", "1", "[1]", "null", R"({"x": 1}, {})", R"({"x": 1}, {"y": 1})",
        R"({"x": 1}, {"x": 1, "y": 1})", R"({"x": 1, "y": 1}, {"x": 1, "x": 1})",
        R"({"x": 1}, {"x": "a"})", R"({"x": true}, {"x": 1})", R"({"x": [1]}, {"x": 1})",
        R"({"x": []})", R"({"x": [1]}, {"x": [1, 2]})", R"({"x": [1]}, {"x": null})",
        R"({"x": null}, {"x": [1]})", R"({"x": [[1]]})", R"({"x": ["a"]})", R"({"x": [true]})"}) {
    v1::PredictRequest request;
    EXPECT_FALSE(ParsePlainRequest(R"({"rows": [)" + rows + "]}", &request)) << rows;
  }
}

TEST(QuickJson, ARepeatedKeyIsRefusedWithTheTable) {
  v1::PredictRequest request;
  ASSERT_TRUE(ParsePlainRequest(R"({"rows": [{"x": 1, "x": 2}]})", &request));
  EXPECT_EQ(DecodeData(request, ServerLimits()).status().message(), "two columns are named 'x'");
}

TEST(QuickJson, DeclinesEveryOtherRequest) {
  for (const char* json : {"",
                           "[]",
                           "1",
                           R"({"rows": null})",
                           R"({"rows": {}})",
                           R"({"rows": "a"})",
                           R"({"model": 1})",
                           R"({"model": ["a"]})",
                           R"({"model": {}})",
                           R"({"options": {}})",
                           R"({"rows": [{"x": 1}], "rows": []})",
                           R"({"model": "a", "model": "b"})",
                           R"({"rows": [{"x": {}}]})",
                           R"({"rows": [{"x": [{}]}]})",
                           R"({"rows": [{"x": 9007199254740993}]})",
                           R"({"rows": [{"x": 1e999}]})",
                           R"({"rows": [{"x": 1}]} x)",
                           "{\"model\": \"\xff\"}",
                           R"({"model": "\udc00"})",
                           "{\"rows\": [{\"\xff\": 1}]}"}) {
    v1::PredictRequest request;
    EXPECT_FALSE(ParsePlainRequest(json, &request)) << json;
  }
  v1::PredictRequest request;
  EXPECT_FALSE(ParsePlainRequest(std::string("{}\0x", 4), &request));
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
