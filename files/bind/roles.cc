#include "files/bind/roles.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>

namespace linserve::files {
namespace {

using RoleVisitor = std::function<std::string(const std::string& column, v1::ColumnRole role)>;

void VisitRoleFields(google::protobuf::Message& message, const RoleVisitor& visit) {
  constexpr std::string_view kSuffix = "_column";
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->is_repeated()) continue;
    if (field->message_type() != nullptr)
      VisitRoleFields(*reflection.MutableMessage(&message, field), visit);
    const std::string name(field->name());
    v1::ColumnRole role = v1::COLUMN_ROLE_UNSPECIFIED;
    if (name.ends_with(kSuffix) &&
        v1::ColumnRole_Parse(
            "COLUMN_ROLE_" + absl::AsciiStrToUpper(name.substr(0, name.size() - kSuffix.size())),
            &role)) {
      reflection.SetString(&message, field, visit(reflection.GetString(message, field), role));
    }
  }
}

}  // namespace

void RenameRoleColumns(v1::Spec& spec,
                       const std::function<std::string(const std::string&)>& rename) {
  VisitRoleFields(spec, [&](const std::string& column, v1::ColumnRole) { return rename(column); });
}

std::map<std::string, v1::ColumnRole> RoleColumns(v1::Spec spec) {
  std::map<std::string, v1::ColumnRole> roles;
  VisitRoleFields(spec, [&](const std::string& column, v1::ColumnRole role) {
    v1::ColumnRole& first = roles.emplace(column, role).first->second;
    first = std::min(first, role);
    return column;
  });
  return roles;
}

}  // namespace linserve::files
