#include "server/api/logged.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/data/conversion.h"
#include "core/model/roles.h"

namespace linserve::server {
namespace {

// A block as it is read, parsed, and picked from.
constexpr size_t kBytesToReadABlock = size_t{8} << 20;

absl::StatusOr<Cells> InOneType(const Converter& converter, const InputColumn& input,
                                const Column& column) {
  if (input.type == ColumnType::kUnspecified) return column.cells;
  if (input.type == ColumnType::kTimestamp) return converter.ToTimestamps(column);
  if (!input.numeric_levels) return converter.To(input, column);
  if (HoldsNumbers(column)) return column.cells;
  return converter.ToNumbers(column);
}

InputColumn ColumnOfRole(const RoleColumn& column, const Model& model) {
  if (column.role == ColumnRole::kTime) return {.name = column.name};
  const bool names = column.role == ColumnRole::kTarget
                         ? model.is_classifier() && !model.numeric_classes
                         : column.role == ColumnRole::kGroup ||
                               column.role == ColumnRole::kCluster ||
                               column.role == ColumnRole::kAbsorb;
  return {.name = column.name, .type = names ? ColumnType::kCategory : ColumnType::kNumber};
}

}  // namespace

absl::StatusOr<LoggedQuery> QueryFor(const Call& call, const v1::LogRange& range,
                                     std::vector<const Version*> versions) {
  if (call.caller->role < Role::kTrain)
    return absl::PermissionDeniedError("the log's rows need the role train");
  LoggedQuery query{.name = versions.front()->id.name, .versions = std::move(versions)};
  ASSIGN_OR_RETURN(query.range, DecodeRange(range));
  for (const Version* version : query.versions) {
    for (const InputColumn& input : version->model.schema) query.needed.push_back(input.name);
    for (const std::string& target : version->model.spec.targets) query.needed.push_back(target);
  }
  return query;
}

absl::StatusOr<v1::LoggedSpan> TakeLoggedRows(Backend& backend, Call& call,
                                              const LoggedQuery& query,
                                              absl::FunctionRef<absl::Status(const Table&)> take,
                                              Warnings& warnings) {
  call.EndTurn();
  MemoryBudget::Reservation memory(backend.memory, "reading the log");
  RETURN_IF_ERROR(memory.Resize(kBytesToReadABlock));
  const auto take_unless_cancelled = [&](const Table& rows) -> absl::Status {
    RETURN_IF_ERROR(call.CheckCancelled());
    return take(rows);
  };
  return ReadLoggedRows(backend.registry.store(), query, take_unless_cancelled, warnings);
}

absl::StatusOr<Table> ForTraining(const Table& rows, const Model& model, const Spec& spec,
                                  std::span<const std::string> needed) {
  Schema wanted = model.schema;
  for (const RoleColumn& column : RolesOf(spec)) {
    if (std::ranges::count(needed, column.name) > 0) wanted.push_back(ColumnOfRole(column, model));
  }
  const Converter converter(rows, spec.inputs.missing_markers);
  std::vector<Column> columns;
  std::set<std::string> taken;
  for (const InputColumn& input : wanted) {
    const Column* column = rows.Find(input.name);
    if (column == nullptr || !taken.insert(input.name).second) continue;
    ASSIGN_OR_RETURN(Cells cells, InOneType(converter, input, *column));
    columns.push_back({input.name, std::move(cells)});
  }
  std::vector<std::string> named = spec.inputs.drop;
  for (const ColumnSpec& column : spec.inputs.columns) named.push_back(column.name);
  const Numbers blank{std::vector<double>(rows.rows(), NAN)};
  for (const std::string& name : named) {
    if (taken.insert(name).second) columns.push_back({name, blank});
  }
  return Table::Create(std::move(columns));
}

}  // namespace linserve::server
