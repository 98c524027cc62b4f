#include "core/prepare/feature_plan.h"

#include <algorithm>
#include <array>

#include "core/data/binding.h"
#include "core/data/spelling.h"
#include "core/features/derived.h"
#include "core/features/word_vectors.h"

namespace linserve {
namespace {

absl::StatusOr<size_t> FindInput(const Table& table, const Schema& columns, const std::string& name,
                                 std::string_view role) {
  const auto found = std::ranges::find(columns, name, &InputColumn::name);
  if (found != columns.end()) return found - columns.begin();
  RETURN_IF_ERROR(RequireColumn(table, name, role).status());
  return InvalidArgument(
      "column {} cannot be {}: it is a target, the weights, the groups or dropped", Quoted(name),
      role);
}

absl::Status AppendDerived(const Table& table, const DerivedColumn& derived, Schema& columns) {
  if (table.Find(derived.name) != nullptr) {
    return InvalidArgument("derived column {} has the name of a column of the table",
                           Quoted(derived.name));
  }
  const std::string role = "an operand of " + Quoted(derived.name);
  const std::string& right = derived.right.empty() ? derived.left : derived.right;
  Derivation derivation{derived.operation};
  ASSIGN_OR_RETURN(derivation.left, FindInput(table, columns, derived.left, role));
  ASSIGN_OR_RETURN(derivation.right, FindInput(table, columns, right, role));
  if (!derivation.Suits(columns)) {
    return InvalidArgument(
        "the operands of derived column {} must be numbers, or two timestamps for a difference",
        Quoted(derived.name));
  }
  columns.push_back({derived.name, ColumnType::kNumber});
  return absl::OkStatus();
}

absl::Status ResolveMapColumns(const Table& table, const Schema& columns, FeatureMapSpec& map) {
  constexpr std::array kTypeNames = {"", "number", "category", "text", "timestamp", "vector"};
  std::string needs(std::visit([](const auto& kind) { return kind.kName; }, map.kind));
  const ColumnType type = map.takes().front();
  for (const ColumnType taken : map.takes()) {
    needs += taken == type ? " needs " : " or ";
    needs += kTypeNames.at(static_cast<size_t>(taken));
  }
  needs += " columns";
  for (const std::string& name : map.columns) {
    ASSIGN_OR_RETURN(const size_t position, FindInput(table, columns, name, "in a feature map"));
    if (columns[position].operand_only) {
      return InvalidArgument("column {} is both dropped and in a feature map", Quoted(name));
    }
    if (!map.Takes(columns[position].type)) {
      return InvalidArgument("{}, but {} has another type", needs, Quoted(name));
    }
  }
  if (!map.columns.empty()) return absl::OkStatus();
  for (const InputColumn& column : columns) {
    if (column.type == type && !column.operand_only) map.columns.push_back(column.name);
  }
  return map.columns.empty() ? InvalidArgument("{}, but the inputs have none", needs)
                             : absl::OkStatus();
}

absl::Status CheckVectorsMatchMaps(const FeatureSpec& spec) {
  const bool needed = std::ranges::any_of(spec.maps, [](const FeatureMapSpec& map) {
    return std::holds_alternative<MeanWordVectorSpec>(map.kind);
  });
  const bool given = spec.word_vectors && !spec.word_vectors->words.empty();
  if (needed && !given)
    return Refusal(FaultReason::kSpec, "a map needs word vectors, and none came")
        .Try("send them", "word_vectors");
  if (given && !needed) return InvalidArgument("word vectors came, but no feature map uses them");
  return given ? CheckWordVectors(*spec.word_vectors) : absl::OkStatus();
}

}  // namespace

absl::Status ResolveFeatures(const Table& table, const Schema& schema, FeatureSpec& spec) {
  Schema columns = schema;
  for (const DerivedColumn& derived : spec.derived) {
    RETURN_IF_ERROR(AppendDerived(table, derived, columns));
  }
  for (FeatureMapSpec& map : spec.maps) {
    RETURN_IF_ERROR(ResolveMapColumns(table, columns, map));
    RETURN_IF_ERROR(std::visit([&](auto& kind) { return kind.Resolve(map.columns); }, map.kind));
  }
  spec.intercept = spec.intercept.value_or(true);
  spec.standardize = spec.standardize.value_or(true);
  return CheckVectorsMatchMaps(spec);
}

}  // namespace linserve
