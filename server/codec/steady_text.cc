#include "server/codec/steady_text.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

namespace linserve::server {

void AppendSteadyBytes(const google::protobuf::Message& message, std::string* bytes) {
  google::protobuf::io::StringOutputStream sink(bytes);
  google::protobuf::io::CodedOutputStream stream(&sink);
  stream.SetSerializationDeterministic(true);
  message.SerializeToCodedStream(&stream);
}

absl::StatusOr<std::string> SteadyJson(const google::protobuf::Message& message, JsonKeys keys,
                                       bool defaults) {
  namespace util = google::protobuf::util;
  static const std::string kPrefix = "type.googleapis.com";
  static util::TypeResolver* const resolver = util::NewTypeResolverForDescriptorPool(
      kPrefix, google::protobuf::DescriptorPool::generated_pool());
  std::string bytes;
  AppendSteadyBytes(message, &bytes);
  util::JsonPrintOptions options;
  // Releases of protobuf differ in this option's name.
  [&](auto& own) {
    if constexpr (requires { own.always_print_fields_with_no_presence; }) {
      own.always_print_fields_with_no_presence = defaults;
    } else {
      own.always_print_primitive_fields = defaults;
    }
  }(options);
  options.preserve_proto_field_names = keys == JsonKeys::kAsInProto;
  std::string json;
  const auto status = util::BinaryToJsonString(
      resolver, kPrefix + "/" + std::string(message.GetTypeName()), bytes, &json, options);
  if (!status.ok()) return absl::InternalError("the reply has no JSON form: " + status.ToString());
  json += '\n';
  return json;
}

}  // namespace linserve::server
