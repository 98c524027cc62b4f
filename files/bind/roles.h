#pragma once

#include <functional>
#include <map>
#include <string>

#include "linserve/v1/spec.pb.h"

namespace linserve::files {

// A spec gives a column a role in each of its fields whose name ends in ROLE_column or
// ROLE_columns. These find the fields by that rule, so that a new role needs no change here.

// Replaces each such column's name.
void RenameRoleColumns(v1::Spec& spec,
                       const std::function<std::string(const std::string&)>& rename);

// The role of each such column. One with several has the first of them in ColumnRole.
std::map<std::string, v1::ColumnRole> RoleColumns(v1::Spec spec);

}  // namespace linserve::files
