#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include "linserve/v1/prediction.pb.h"

// Protobuf's own JSON takes ten times as long as a prediction of one row. These serve the plain
// cases, with the same meaning, and decline all else.
namespace linserve::server {

// For an object of only `rows`, `model` and the routing key. The rows go straight into the columns
// of `table`, so each key must keep to one kind of cell. Where it declines, the request may be
// partly filled.
bool ParsePlainRequest(std::string_view json, v1::PredictRequest* request);

// For a message of only numbers, and of strings that need no escape.
std::optional<std::string> FlatMessageToJson(const google::protobuf::Message& message);

}  // namespace linserve::server
