#pragma once

#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace linserve::cli {

// All JSON is written in ASCII, so that it is exact and yet safe on a terminal.
std::string JsonString(std::string_view text);

// Protobuf's JSON form with the proto's own field names. Fields at their default are written too,
// unless the form is brief, which is also one line.
std::string ToJson(const google::protobuf::Message& message, bool brief = false);
void PrintJson(const google::protobuf::Message& message);

}  // namespace linserve::cli
