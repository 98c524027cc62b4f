#include "client/cli/output/json.h"

#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "client/cli/output/console.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

std::string DumpAscii(const nlohmann::ordered_json& json, int indent) {
  return json.dump(indent, ' ', true, nlohmann::json::error_handler_t::replace);
}

// Protobuf 26 renamed the option.
template <typename Options>
void SetPrintDefaults(Options& options, bool print) {
  if constexpr (requires { options.always_print_fields_with_no_presence; }) {
    options.always_print_fields_with_no_presence = print;
  } else {
    options.always_print_primitive_fields = print;
  }
}

}  // namespace

std::string JsonString(std::string_view text) { return DumpAscii(text, -1); }

std::string ToJson(const google::protobuf::Message& message, bool brief) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  SetPrintDefaults(options, !brief);
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) Fail("cannot write JSON: {}", std::string(status.message()));
  // Protobuf writes 17 digits wherever 15 are too few, and leaves Unicode as it is.
  return DumpAscii(nlohmann::ordered_json::parse(json), brief ? -1 : 2);
}

void PrintJson(const google::protobuf::Message& message) { Print(ToJson(message) + '\n'); }

}  // namespace linserve::cli
