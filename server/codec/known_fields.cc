#include "server/codec/known_fields.h"

#include <vector>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>

namespace linserve::server {
namespace {

using google::protobuf::FieldDescriptor;

absl::Status CheckKnownValues(const google::protobuf::Message& message,
                              const FieldDescriptor* field, const std::string& path) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const bool repeated = field->is_repeated();
  const int count = repeated ? reflection.FieldSize(message, field) : 1;
  for (int i = 0; i < count; ++i) {
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      RETURN_IF_ERROR(CheckKnownFields(repeated ? reflection.GetRepeatedMessage(message, field, i)
                                                : reflection.GetMessage(message, field),
                                       repeated ? fmt::format("{}[{}]", path, i) : path));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
      const int value = repeated ? reflection.GetRepeatedEnumValue(message, field, i)
                                 : reflection.GetEnumValue(message, field);
      if (field->enum_type()->FindValueByNumber(value) != nullptr) continue;
      return InvalidArgument("{} has the unknown value {}; it may need a newer server", path,
                             value);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckKnownFields(const google::protobuf::Message& message, const std::string& path) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  if (!unknown.empty()) {
    return InvalidArgument("{} has the unknown field {}; it may need a newer server", path,
                           unknown.field(0).number());
  }
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    RETURN_IF_ERROR(CheckKnownValues(message, field, path + "." + std::string(field->name())));
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
