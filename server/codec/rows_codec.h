#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <google/protobuf/struct.pb.h>

#include "core/data/schema.h"
#include "core/data/table.h"
#include "server/codec/table_limits.h"

namespace linserve::server {

// Turns JSON objects into columns, ordered by name. A column with any string holds strings.
//
// With `needed`, only those columns are read: the others may hold anything and come out as missing
// cells, and a needed column of nulls gets the type that `needed` gives it. The `optional`
// columns are read too, and left out if that fails.
absl::StatusOr<Table> DecodeRows(const google::protobuf::ListValue& rows, const TableLimits& limits,
                                 size_t first_row = 0, const Schema* needed = nullptr,
                                 const Schema& optional = {});

// The same columns in the order of `names`, which must list each once.
absl::StatusOr<Table> InColumnOrder(const Table& table, std::span<const std::string> names);

}  // namespace linserve::server
