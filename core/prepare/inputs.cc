#include "core/prepare/inputs.h"

#include <algorithm>
#include <map>
#include <optional>

#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/data/string_typing.h"
#include "core/data/zone_choice.h"
#include "core/features/means.h"
#include "core/linalg/parallel.h"
#include "core/model/roles.h"
#include "core/prepare/feature_plan.h"

namespace linserve {
namespace {

// What the spec says of one column.
struct ColumnOptions {
  ColumnType type = ColumnType::kUnspecified;
  bool dropped = false;
  bool operand = false;
  bool mapped = false;
  bool reserved = false;  // it has a role that keeps it out of the inputs
  std::string time_zone;
};

struct TypedColumn {
  InputColumn input;
  Column column;
  std::optional<Warning> dropped;
  std::optional<Warning> zone_doubt;
  bool needs_char_ngrams = false;
};

absl::StatusOr<std::map<std::string, ColumnOptions>> GatherColumnOptions(const Table& table,
                                                                         const Spec& spec) {
  std::map<std::string, ColumnOptions> options;
  for (const DerivedColumn& derived : spec.features.derived) {
    options[derived.left].operand = options[derived.right].operand = true;
  }
  for (const FeatureMapSpec& map : spec.features.maps) {
    for (const std::string& name : map.columns) {
      options[name].mapped = true;
      if (map.takes().size() == 1) options[name].type = map.takes().front();
    }
  }
  for (const ColumnSpec& column : spec.inputs.columns) {
    RETURN_IF_ERROR(RequireColumn(table, column.name, "given a type").status());
    if (column.type != ColumnType::kUnspecified) options[column.name].type = column.type;
  }
  for (const std::string& name : spec.inputs.drop) {
    RETURN_IF_ERROR(RequireColumn(table, name, "to be dropped").status());
    options[name].dropped = true;
  }
  for (const RoleColumn& column : RolesOf(spec)) {
    ColumnOptions& own = options[column.name];
    const bool named = own.mapped || spec.absorbs(column.name) ||
                       std::ranges::count(spec.inputs.only, column.name) > 0;
    if (column.role == ColumnRole::kAbsorb) {
      RETURN_IF_ERROR(RequireColumn(table, column.name, "to be absorbed").status());
      own.type = ColumnType::kCategory;
      own.mapped = true;
    } else if (column.use == InputUse::kNumbers) {
      own = {.type = ColumnType::kNumber, .dropped = own.dropped || !named, .operand = true};
    } else if (column.use == InputUse::kNone) {
      own.reserved |= !named || column.role == ColumnRole::kTarget;
    }
  }
  return options;
}

// Types and converts columns, each on its own.
class ColumnTyper {
 public:
  ColumnTyper(const Table& table, std::span<const std::string> markers,
              std::span<const double> weights, std::span<const double> counts, const Limits& limits)
      : converter_(table, markers),
        weights_(weights),
        counts_(counts),
        limits_(limits),
        shares_(weights) {}

  absl::StatusOr<TypedColumn> Read(const Column& column, const ColumnOptions& options) const {
    TypedColumn typed{{.name = column.name, .type = options.type, .operand_only = options.dropped}};
    InputColumn& input = typed.input;
    if (input.type == ColumnType::kUnspecified) RETURN_IF_ERROR(InferType(column, typed));
    if (!typed.dropped) RETURN_IF_ERROR(Convert(column, typed));
    if (input.type == ColumnType::kTimestamp) RETURN_IF_ERROR(SettleZone(options.time_zone, typed));
    if (!typed.dropped && IsEmpty(typed.column.cells)) {
      typed.dropped = {WarningReason::kEmptyColumn,
                       fmt::format("column {} has no values and was dropped", Quoted(input.name)),
                       {input.name}};
    }
    if (typed.dropped && (options.operand || options.mapped)) {
      const bool empty = typed.dropped->reason == WarningReason::kEmptyColumn;
      return Refusal(FaultReason::kColumnType, "the spec's features use column {}, which has {}",
                     Quoted(input.name), empty ? "no values" : "identifiers rather than numbers")
          .In(input.name);
    }
    return typed;
  }

 private:
  absl::Status InferType(const Column& column, TypedColumn& typed) const {
    if (std::holds_alternative<Strings>(column.cells)) return InferStringType(column, typed);
    if (const auto* integers = std::get_if<Integers>(&column.cells)) {
      const bool is_time = integers->kind == Integers::Kind::kTimestamp;
      typed.input.type = is_time ? ColumnType::kTimestamp : ColumnType::kNumber;
    } else {
      typed.input.type = HoldsNumbers(column) ? ColumnType::kNumber : ColumnType::kVector;
    }
    return absl::OkStatus();
  }

  absl::Status InferStringType(const Column& column, TypedColumn& typed) const {
    ASSIGN_OR_RETURN(const Strings cells, converter_.ToStrings(column, false));
    const Levels levels = CountLevels(cells, counts_);
    const StringKind kind = JudgeStrings(levels);
    if (kind == StringKind::kMostlyNumbers) return RefuseMostlyNumbers(column.name, cells, levels);
    if (const auto example = ExampleWithUnit(levels)) {
      return Refusal(FaultReason::kColumnType, "column {} holds numbers with a unit, such as {}",
                     Quoted(column.name), Quoted(*example))
          .In(column.name)
          .Try("remove the unit")
          .Try("keep the cells as levels", "inputs.columns", "COLUMN_TYPE_CATEGORY")
          .Try("leave the column out", "inputs.drop");
    }
    if (kind == StringKind::kIdentifier) {
      typed.dropped = {
          WarningReason::kIdColumn,
          fmt::format("column {} differs in nearly every row, like an id, and was dropped",
                      Quoted(column.name)),
          {column.name},
          {{"keep it as levels", "inputs.columns", "COLUMN_TYPE_CATEGORY"},
           {"as text", "inputs.columns", "COLUMN_TYPE_TEXT"}}};
    }
    typed.needs_char_ngrams = kind == StringKind::kUnspacedText;
    typed.input.type = kind == StringKind::kText || typed.needs_char_ngrams ? ColumnType::kText
                       : kind == StringKind::kTimestamp                     ? ColumnType::kTimestamp
                                                                            : ColumnType::kCategory;
    return absl::OkStatus();
  }

  Fault RefuseMostlyNumbers(const std::string& name, const Strings& cells,
                            const Levels& levels) const {
    const std::optional<size_t> row = FirstOddRow(cells, levels);
    if (!row) {
      return Refusal(FaultReason::kColumnType, "column {} holds numbers as strings", Quoted(name))
          .In(name)
          .Try("send numbers")
          .Try("declare them as numbers", "inputs.columns", "COLUMN_TYPE_NUMBER")
          .Try("as levels", "inputs.columns", "COLUMN_TYPE_CATEGORY");
    }
    const size_t number = converter_.RowNumber(*row);
    const std::string& cell = cells.dictionary[cells.codes[*row]];
    return Refusal(FaultReason::kColumnType, "column {} is mostly numbers, but {} holds {}",
                   Quoted(name), RowName(number), Quoted(cell))
        .In(name)
        .At(number)
        .Try("correct the cell")
        .Try("mark it as missing", "inputs.missing_markers", cell)
        .Try("keep the cells as levels", "inputs.columns", "COLUMN_TYPE_CATEGORY");
  }

  absl::Status Convert(const Column& column, TypedColumn& typed) const {
    InputColumn& input = typed.input;
    input.numeric_levels = input.type == ColumnType::kCategory && HoldsNumbers(column);
    if (const auto* dense = std::get_if<DenseVectors>(&column.cells)) input.width = dense->width;
    if (const auto* sparse = std::get_if<SparseVectors>(&column.cells)) {
      input.width = sparse->width;
      input.sparse = true;
    }
    typed.column.name = column.name;
    ASSIGN_OR_RETURN(typed.column.cells, converter_.To(input, column));
    const Cells& cells = typed.column.cells;
    if (input.type == ColumnType::kCategory) return CountCategory(std::get<Strings>(cells), input);
    if (std::holds_alternative<Numbers>(cells) || std::holds_alternative<DenseVectors>(cells)) {
      const std::optional<NumberRange> range = NoteCompleteMoments(typed.column, shares_);
      if (input.type == ColumnType::kNumber) input.range = range;
      if (range) return absl::OkStatus();
    }
    return converter_.CheckFinite(typed.column);
  }

  absl::Status SettleZone(const std::string& declared, TypedColumn& typed) const {
    auto& times = std::get<Integers>(typed.column.cells);
    ASSIGN_OR_RETURN(ZoneChoice choice, ChooseZone(typed.input.name, times, weights_, declared));
    typed.input.zone = choice.zone;
    typed.input.zoning = choice.zoning;
    typed.zone_doubt = std::move(choice.doubt);
    times = InZone(times, choice.zone);
    return absl::OkStatus();
  }

  absl::Status CountCategory(const Strings& cells, InputColumn& input) const {
    input.level_count = CountLevels(cells, weights_).names.size();
    if (input.level_count <= limits_.levels) return absl::OkStatus();
    return Refusal(FaultReason::kTooManyLevels, "column {} has {} levels, and the limit is {}",
                   Quoted(input.name), input.level_count, limits_.levels)
        .In(input.name);
  }

  bool IsEmpty(const Cells& cells) const {
    if (const auto* sparse = std::get_if<SparseVectors>(&cells)) return sparse->width == 0;
    if (std::holds_alternative<DenseVectors>(cells)) return false;
    for (size_t row = 0; row < weights_.size(); ++row) {
      if (weights_[row] > 0 && !IsMissing(cells, row)) return false;
    }
    return true;
  }

  Converter converter_;
  std::span<const double> weights_;
  std::span<const double> counts_;  // the user's rows that each row stands for
  const Limits& limits_;
  RowShares shares_;
};

// Names every column at fault, so that the user mends them all in one go.
absl::Status AllRefusals(const std::vector<absl::StatusOr<TypedColumn>>& results) {
  constexpr size_t kMostExplained = 6;  // about what the trailers of a gRPC call hold
  std::vector<Fault> faults;
  for (const absl::StatusOr<TypedColumn>& result : results) {
    if (result.ok()) continue;
    const std::vector<Fault> own = FaultsOf(result.status());
    if (own.empty()) return result.status();
    faults.insert(faults.end(), own.begin(), own.end());
  }
  if (faults.size() <= kMostExplained + 1) return StatusOf(faults);
  Fault rest{.reason = faults[kMostExplained].reason};
  for (const Fault& fault : std::span(faults).subspan(kMostExplained)) {
    rest.columns.insert(rest.columns.end(), fault.columns.begin(), fault.columns.end());
  }
  rest.cause = fmt::format("these columns are refused too: {}", QuotedList(rest.columns));
  faults.resize(kMostExplained);
  faults.push_back(std::move(rest));
  return StatusOf(faults);
}

Fault NoInputsError(const TrainingData& data) {
  Fault fault = Refusal(FaultReason::kSpec, "no input column is left to predict {} from",
                        QuotedList(data.spec.targets));
  for (const Warning& warning : data.warnings) {
    const bool dropped =
        warning.reason == WarningReason::kIdColumn || warning.reason == WarningReason::kEmptyColumn;
    if (!dropped || fault.cause.size() >= 500) continue;
    fault.cause += "; " + warning.message;
    if (warning.remedies.empty()) continue;
    fault.columns.push_back(warning.columns.front());
    fault.remedies = warning.remedies;
  }
  return fault;
}

// Declares every input's type, so that the resolved spec gives the same model again.
void RecordTypes(TrainingData& data) {
  std::vector<ColumnSpec> columns;
  std::map<std::string, std::vector<std::string>> levels;
  for (const ColumnSpec& declared : data.spec.inputs.columns)
    levels[declared.name] = declared.levels;
  for (InputColumn& input : data.schema) {
    input.first_levels = std::move(levels[input.name]);
    for (std::string& level : input.first_levels)
      level = input.numeric_levels ? ShortestForm(level) : level;
    columns.push_back({.name = input.name, .type = input.type, .levels = input.first_levels});
  }
  for (const ColumnSpec& declared : data.spec.inputs.columns) {
    const bool is_target = std::ranges::count(data.spec.targets, declared.name) > 0;
    if (is_target) columns.push_back(declared);
  }
  data.spec.inputs.columns = std::move(columns);
}

// Turns a spec's list of the only inputs into a list of dropped columns. The list stays where it
// makes an input of a column with another role.
absl::Status DropAllBut(const Table& table, std::map<std::string, ColumnOptions>& options,
                        Spec& spec) {
  const std::vector<std::string> only = std::exchange(spec.inputs.only, {});
  if (only.empty()) return absl::OkStatus();
  for (const std::string& name : only) {
    if (std::ranges::count(spec.features.derived, name, &DerivedColumn::name) > 0) continue;
    RETURN_IF_ERROR(RequireColumn(table, name, "to be an input").status());
  }
  for (const Column& column : table.columns()) {
    ColumnOptions& own = options[column.name];
    if (own.reserved || own.dropped || spec.absorbs(column.name) || spec.controls(column.name) ||
        std::ranges::count(only, column.name) > 0)
      continue;
    own.dropped = true;
    spec.inputs.drop.push_back(column.name);
  }
  for (const RoleColumn& column : RolesOf(spec)) {
    const bool overruled = column.use != InputUse::kFeatures && column.role != ColumnRole::kTarget;
    if (overruled && std::ranges::count(only, column.name) > 0) spec.inputs.only = only;
  }
  return absl::OkStatus();
}

using TypeColumn = std::function<absl::StatusOr<TypedColumn>(const Column&, const ColumnOptions&)>;

absl::Status ChooseInputs(const Table& table, const TypeColumn& type, TrainingData& data) {
  ASSIGN_OR_RETURN(auto options, GatherColumnOptions(table, data.spec));
  RETURN_IF_ERROR(DropAllBut(table, options, data.spec));
  std::vector<std::pair<const Column*, ColumnOptions>> wanted;
  for (const Column& column : table.columns()) {
    ColumnOptions& own = options[column.name];
    own.time_zone = data.spec.inputs.time_zone;
    if (!own.reserved && (!own.dropped || own.operand)) wanted.emplace_back(&column, own);
  }
  std::vector<absl::StatusOr<TypedColumn>> results(wanted.size());
  ParallelFor(wanted.size(),
              [&](size_t i) { results[i] = type(*wanted[i].first, wanted[i].second); });
  RETURN_IF_ERROR(AllRefusals(results));

  std::vector<Column> columns;
  for (absl::StatusOr<TypedColumn>& result : results) {
    TypedColumn& typed = *result;
    if (typed.dropped) {
      data.spec.inputs.drop.push_back(typed.input.name);
      data.warnings.push_back(*std::move(typed.dropped));
    } else {
      std::vector<FeatureMapSpec>& maps = data.spec.features.maps;
      const auto takes_all_text = [](const FeatureMapSpec& map) {
        return map.columns.empty() && map.Takes(ColumnType::kText);
      };
      if (typed.needs_char_ngrams && std::ranges::none_of(maps, takes_all_text)) {
        maps.push_back({{typed.input.name}, CharNgramsSpec{.shortest = 2, .longest = 4}});
      }
      if (typed.zone_doubt) data.warnings.push_back(*std::move(typed.zone_doubt));
      data.schema.push_back(std::move(typed.input));
      columns.push_back(std::move(typed.column));
    }
  }
  const bool featureless = data.spec.features.derived.empty() &&
                           std::ranges::all_of(data.schema, &InputColumn::operand_only);
  if (columns.empty() || featureless) return NoInputsError(data);
  data.inputs = table.WithColumns(std::move(columns));
  RecordTypes(data);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadInputs(const Table& table, const Limits& limits, const Watch& watch,
                        TrainingData& data) {
  const std::vector<double> present =
      RowsPresent(data.spec.weight_column.empty() ? std::span<const double>() : data.weights());
  const ColumnTyper typer(table, data.spec.inputs.missing_markers, data.weights(),
                          present.empty() ? data.weights() : present, limits);
  const auto type = [&](const Column& column,
                        const ColumnOptions& options) -> absl::StatusOr<TypedColumn> {
    RETURN_IF_ERROR(StillWanted(&watch));
    return typer.Read(column, options);
  };
  return ChooseInputs(table, type, data);
}

absl::Status ReadInputs(const Table& names, const ColumnSampler& sample_of, const Limits& limits,
                        TrainingData& data) {
  const auto type = [&](const Column& column,
                        const ColumnOptions& options) -> absl::StatusOr<TypedColumn> {
    ASSIGN_OR_RETURN(const ColumnSample cells, sample_of(column.name));
    const ColumnTyper typer(cells.table.WithColumns({}).Unnumbered(), {}, cells.counts,
                            cells.counts, limits);
    ASSIGN_OR_RETURN(TypedColumn typed, typer.Read(cells.table.columns()[0], options));
    if (typed.dropped) return typed;
    const Table converted = cells.table.WithColumns({{column.name, typed.column.cells}});
    typed.column = converted.Slice(0, 0).columns()[0];
    return typed;
  };
  return ChooseInputs(names, type, data);
}

}  // namespace linserve
