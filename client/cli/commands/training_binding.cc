#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "client/cli/commands/binding.h"
#include "client/cli/commands/reading_notes.h"
#include "client/cli/commands/roles.h"
#include "client/cli/failure.h"
#include "client/cli/text/names.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

using NameList = google::protobuf::RepeatedPtrField<std::string>;

template <typename Names>
bool Lists(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Turns the names that the user typed into the file's own, or those of derived columns.
class NameResolver {
 public:
  NameResolver(const TableReader& reader, const v1::FeatureSpec& features)
      : reader_(reader), features_(features) {}

  bool Knows(std::string_view name) const { return IsDerived(name) || reader_.Find(name); }

  std::string Resolve(std::string_view name) const {
    return IsDerived(name) ? std::string(name) : reader_.names()[reader_.Require(name)];
  }

  // "a,b" is two columns, unless there is one of that name.
  std::vector<std::string> ResolveList(const std::string& text) const {
    std::vector<std::string> names = Knows(text) ? std::vector{text} : SplitAtCommas(text);
    for (std::string& name : names) name = Resolve(name);
    return names;
  }

  void ResolveAll(NameList& names) const {
    NameList resolved;
    for (const std::string& text : names) {
      for (std::string& name : ResolveList(text)) {
        if (!Lists(resolved, name)) resolved.Add(std::move(name));
      }
    }
    names.Swap(&resolved);
  }

 private:
  bool IsDerived(std::string_view name) const {
    return std::ranges::any_of(features_.derived(),
                               [&](const auto& derived) { return derived.name() == name; });
  }

  const TableReader& reader_;
  const v1::FeatureSpec& features_;
};

// Names may hold operators, so a formula is split where both sides are columns.
v1::DerivedColumn ParseFormula(const std::string& text, const NameResolver& names) {
  const std::map<char, v1::Operation> operators = {{'-', v1::OPERATION_DIFFERENCE},
                                                   {'+', v1::OPERATION_SUM},
                                                   {'*', v1::OPERATION_PRODUCT},
                                                   {'/', v1::OPERATION_RATIO}};
  const size_t equals = text.find('=');
  const std::string_view formula =
      equals == std::string::npos ? "" : Trim(std::string_view(text).substr(equals + 1));
  v1::DerivedColumn derived;
  derived.set_name(std::string(Trim(std::string_view(text).substr(0, equals))));
  for (size_t i = 0; i < formula.size(); ++i) {
    if (!operators.contains(formula[i])) continue;
    const std::string_view left = Trim(formula.substr(0, i));
    const std::string_view right = Trim(formula.substr(i + 1));
    const bool known = names.Knows(left) && names.Knows(right);
    // Failing that, the first split stands, and its unknown column is reported.
    if (known || derived.left().empty()) {
      derived.set_operation(operators.at(formula[i]));
      derived.set_left(std::string(left));
      derived.set_right(std::string(right));
    }
    if (known) return derived;
  }
  if (formula.starts_with("log(") && formula.ends_with(')')) {
    derived.set_operation(v1::OPERATION_LOG);
    derived.set_left(std::string(Trim(formula.substr(4, formula.size() - 5))));
    derived.clear_right();
  }
  if (derived.left().empty()) {
    Fail("--derive {} is not NAME=A-B, NAME=A+B, NAME=A*B, NAME=A/B or NAME=log(A)", Quoted(text));
  }
  return derived;
}

// Names may hold colons, so "A:B" is split where both sides are columns, or else at the first.
void SplitPair(const NameResolver& names, NameList& columns) {
  const std::string text = columns[0];
  size_t colon = text.find(':');
  if (colon == std::string::npos) Fail("--interact {} is not A:B", Quoted(text));
  for (size_t at = colon; at != std::string::npos; at = text.find(':', at + 1)) {
    if (names.Knows(text.substr(0, at)) && names.Knows(text.substr(at + 1))) colon = at;
  }
  columns[0] = text.substr(0, colon);
  columns.Add(text.substr(colon + 1));
}

void ResolveNames(const NameResolver& names, v1::Spec& spec) {
  const auto resolve = [&](std::string* name) {
    if (!name->empty()) *name = names.Resolve(*name);
  };
  names.ResolveAll(*spec.mutable_targets());
  RenameRoleColumns(spec, [&](const std::string& name) { return names.Resolve(name); });
  for (v1::DerivedColumn& derived : *spec.mutable_features()->mutable_derived()) {
    resolve(derived.mutable_left());
    resolve(derived.mutable_right());
  }
  for (v1::FeatureMap& map : *spec.mutable_features()->mutable_maps()) {
    if (map.has_interaction() && map.columns_size() == 1) SplitPair(names, *map.mutable_columns());
    names.ResolveAll(*map.mutable_columns());
  }

  v1::InputSpec& inputs = *spec.mutable_inputs();
  names.ResolveAll(*inputs.mutable_drop());
  names.ResolveAll(*inputs.mutable_only());
  names.ResolveAll(*spec.mutable_features()->mutable_increasing());
  names.ResolveAll(*spec.mutable_features()->mutable_decreasing());
  const auto declared = inputs.columns();
  inputs.clear_columns();
  for (const v1::ColumnSpec& column : declared) {
    for (const std::string& name : names.ResolveList(column.name())) {
      // Two flags may have named one column, in a list or in another letter case.
      auto& columns = *inputs.mutable_columns();
      const auto known = std::ranges::find(columns, name, &v1::ColumnSpec::name);
      const bool agrees = known != columns.end() && known->type() == column.type();
      v1::ColumnSpec& entry = agrees ? *known : *columns.Add();
      entry.MergeFrom(column);
      entry.set_name(name);
    }
  }
}

v1::ColumnType DeclaredType(const v1::Spec& spec, const std::string& name) {
  const auto& columns = spec.inputs().columns();
  const auto column = std::ranges::find(columns, name, &v1::ColumnSpec::name);
  return column == columns.end() ? v1::COLUMN_TYPE_UNSPECIFIED : column->type();
}

Want WantOfRole(v1::ColumnRole role) {
  if (role == v1::COLUMN_ROLE_GROUP || role == v1::COLUMN_ROLE_CLUSTER) return Want::kLevels;
  return role == v1::COLUMN_ROLE_INPUT || role == v1::COLUMN_ROLE_TIME ? Want::kAny
                                                                       : Want::kNumbers;
}

Want WantInTraining(const v1::Spec& spec, const std::string& name, v1::ColumnRole role) {
  const bool target = Lists(spec.targets(), name);
  const bool feeds_another = std::ranges::any_of(
      spec.features().derived(),
      [&](const auto& column) { return column.left() == name || column.right() == name; });
  const bool has_role = target || feeds_another || role != v1::COLUMN_ROLE_INPUT;
  const bool left_out = Lists(spec.inputs().drop(), name) ||
                        (!spec.inputs().only().empty() && !Lists(spec.inputs().only(), name));
  if (left_out && !has_role) return Want::kNothing;
  const v1::ColumnType type = DeclaredType(spec, name);
  if (type == v1::COLUMN_TYPE_CATEGORY) return Want::kLevels;
  if (type == v1::COLUMN_TYPE_TEXT) return Want::kStrings;
  if (type == v1::COLUMN_TYPE_TIMESTAMP) return Want::kTimestamps;
  if (type == v1::COLUMN_TYPE_VECTOR) return Want::kVectors;
  if (type == v1::COLUMN_TYPE_NUMBER) return Want::kNumbers;
  if (target && spec.task() == v1::TASK_REGRESSION) return Want::kNumbers;
  if (target) return spec.task() == v1::TASK_CLASSIFICATION ? Want::kClasses : Want::kLabels;
  return WantOfRole(role);
}

std::vector<ColumnRequest> TrainingColumns(const TableReader& reader, const v1::Spec& spec,
                                           const NameList& lowercase) {
  std::vector<ColumnRequest> requests;
  const std::map<std::string, v1::ColumnRole> roles = RoleColumns(spec);
  std::set<std::string> seen;
  for (const std::string& name : reader.names()) {
    if (!seen.insert(name).second) reader.Require(name);  // fails, naming both columns
    const size_t position = requests.size();
    const auto role = roles.find(name);
    const Want want =
        WantInTraining(spec, name, role == roles.end() ? v1::COLUMN_ROLE_INPUT : role->second);
    const bool declared = DeclaredType(spec, name) != v1::COLUMN_TYPE_UNSPECIFIED;
    requests.push_back({.position = position,
                        .name = name,
                        .want = want,
                        .optional = want == Want::kAny && reader.header().names[position].empty(),
                        .lowercase = Lists(lowercase, name),
                        .keep_usual_missing = want == Want::kLevels && Lists(spec.targets(), name),
                        .inferred = !declared && want != Want::kLevels && want != Want::kNothing});
  }
  return requests;
}

void RecordReading(const TablePlan& plan, v1::Spec& spec) {
  v1::InputSpec& inputs = *spec.mutable_inputs();
  inputs.set_decimal_mark(static_cast<v1::DecimalMark>(plan.decimal_mark));
  inputs.set_date_order(static_cast<v1::DateOrder>(plan.date_order));
  for (const ColumnPlan& column : plan.columns) {
    const std::string& name = column.request.name;
    if (!column.codes || DeclaredType(spec, name) != v1::COLUMN_TYPE_UNSPECIFIED) continue;
    v1::ColumnSpec& declared = *inputs.add_columns();
    declared.set_name(name);
    declared.set_type(v1::COLUMN_TYPE_CATEGORY);
  }
}

}  // namespace

ReadOptions TrainingReadOptions(const FileFlags& flags, const v1::Spec& spec) {
  ReadOptions options = flags.options;
  const v1::InputSpec& inputs = spec.inputs();
  options.refuse_late_keys = true;
  options.missing_markers.insert(options.missing_markers.begin(), inputs.missing_markers().begin(),
                                 inputs.missing_markers().end());
  options.trained_decimal_mark = static_cast<DecimalMark>(inputs.decimal_mark());
  options.trained_date_order = static_cast<DateOrder>(inputs.date_order());
  for (const std::string& target : spec.targets()) {
    options.sought_names.push_back(target);
    for (std::string& name : SplitAtCommas(target)) options.sought_names.push_back(std::move(name));
  }
  if (!spec.targets().empty()) options.label_name = spec.targets(0);
  return options;
}

void BindForTraining(TableReader& reader, const FileFlags& flags,
                     const std::vector<std::string>& formulas, v1::TrainRequest& request) {
  v1::Spec& spec = *request.mutable_spec();
  if (spec.targets().empty()) {
    if (reader.header().format != FileFormat::kLibsvm) {
      Fail("name the column to predict with --target. The columns are {}.",
           QuotedList(reader.names()));
    }
    spec.add_targets(reader.names().front());
  }
  const NameResolver names(reader, *spec.mutable_features());
  for (const std::string& formula : formulas) {
    v1::DerivedColumn derived = ParseFormula(formula, names);
    *spec.mutable_features()->add_derived() = std::move(derived);
  }
  ResolveNames(names, spec);
  NameList lowercase(flags.lowercase.begin(), flags.lowercase.end());
  names.ResolveAll(lowercase);

  RecordReading(reader.Start(TrainingColumns(reader, spec, lowercase)), spec);
  for (const std::string& marker : flags.options.missing_markers) {
    if (!Lists(spec.inputs().missing_markers(), marker)) {
      spec.mutable_inputs()->add_missing_markers(marker);
    }
  }
  auto& tags = *request.mutable_tags();
  if (reader.header().zero_based) tags[kZeroBasedTag] = "true";
  if (flags.options.years_from != 0) tags[kYearsFromTag] = std::to_string(flags.options.years_from);
  if (!lowercase.empty()) tags[kLowercaseTag] = fmt::to_string(fmt::join(lowercase, "\n"));
}

}  // namespace linserve::cli
