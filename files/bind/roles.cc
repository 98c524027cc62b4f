#include "files/bind/roles.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

namespace linserve::files {
namespace {

using RoleVisitor = std::function<std::string(const std::string& column, v1::ColumnRole role)>;

// The role that a field's name gives, as in weight_column or second_cluster_column, or none.
v1::ColumnRole RoleOfField(const std::string& name) {
  const std::vector<std::string> words = absl::StrSplit(absl::AsciiStrToUpper(name), '_');
  v1::ColumnRole role = v1::COLUMN_ROLE_UNSPECIFIED;
  if (words.size() > 1 && words.back().starts_with("COLUMN"))
    v1::ColumnRole_Parse("COLUMN_ROLE_" + words[words.size() - 2], &role);
  return role;
}

void VisitRoleFields(google::protobuf::Message& message, const RoleVisitor& visit) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() != nullptr && !field->is_repeated())
      VisitRoleFields(*reflection.MutableMessage(&message, field), visit);
    const v1::ColumnRole role = RoleOfField(std::string(field->name()));
    if (role == v1::COLUMN_ROLE_UNSPECIFIED) continue;
    if (!field->is_repeated()) {
      reflection.SetString(&message, field, visit(reflection.GetString(message, field), role));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      reflection.SetRepeatedString(&message, field, i,
                                   visit(reflection.GetRepeatedString(message, field, i), role));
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
