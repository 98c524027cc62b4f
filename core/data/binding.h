#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/schema.h"
#include "core/data/table.h"

namespace linserve {

// The column of that name, or an error that says what it was wanted as and suggests a near name.
absl::StatusOr<const Column*> RequireColumn(const Table& table, std::string_view name,
                                            std::string_view role);

// The schema's columns, found by name, converted to their types and free of infinities.
absl::StatusOr<Table> BindInputs(const Table& table, const Schema& schema,
                                 std::span<const std::string> missing_markers);

// Warns of bound inputs that are unlike training's: numbers far outside its range, and times that
// differ from its times in having a zone, where the model holds none.
void WarnOfUnlikeInputs(const Table& inputs, const Schema& schema, Warnings& warnings);

// The row weights in the named column, or ones if the name is empty. None is missing or negative,
// and their sum is finite.
absl::StatusOr<std::vector<double>> ReadWeights(const Table& table, const std::string& name);

}  // namespace linserve
