#include "files/bind/training_binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "files/bind/file_options.h"
#include "files/bind/roles.h"
#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

using NameList = google::protobuf::RepeatedPtrField<std::string>;
using NameSet = std::set<std::string>;

NameSet SetOf(const NameList& names) { return {names.begin(), names.end()}; }

// Turns the names that the user typed into the file's own, or those of other columns.
class NameResolver {
 public:
  NameResolver(const TableReader& reader, const v1::FeatureSpec& features,
               std::span<const std::string> beside)
      : reader_(reader), features_(features), beside_(beside) {}

  bool Knows(std::string_view name) const { return IsOther(name) || reader_.Find(name); }

  std::string Resolve(std::string_view name) const {
    return IsOther(name) ? std::string(name) : reader_.names()[reader_.Require(name)];
  }

  // "a,b" is two columns, unless there is one of that name.
  std::vector<std::string> ResolveList(const std::string& text) const {
    std::vector<std::string> names = Knows(text) ? std::vector{text} : SplitAtCommas(text);
    for (std::string& name : names) name = Resolve(name);
    return names;
  }

  void ResolveAll(NameList& names) const {
    NameList resolved;
    NameSet seen;
    for (const std::string& text : names) {
      for (std::string& name : ResolveList(text)) {
        if (seen.insert(name).second) resolved.Add(std::move(name));
      }
    }
    names.Swap(&resolved);
  }

 private:
  bool IsOther(std::string_view name) const {
    return std::ranges::count(beside_, name) > 0 ||
           std::ranges::any_of(features_.derived(),
                               [&](const auto& derived) { return derived.name() == name; });
  }

  const TableReader& reader_;
  const v1::FeatureSpec& features_;
  std::span<const std::string> beside_;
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
    Fail("the formula {} is not NAME=A-B, NAME=A+B, NAME=A*B, NAME=A/B or NAME=log(A)",
         Quoted(text));
  }
  return derived;
}

// Names may hold colons, so each piece of "A:B:C" is the longest that is a column, or else ends at
// the next colon.
std::vector<std::string> SplitAtColons(const NameResolver& names, const std::string& text) {
  std::vector<std::string> columns;
  for (size_t start = 0; start <= text.size(); start += columns.back().size() + 1) {
    std::string piece = text.substr(start);
    // The whole text is not one column of an interaction.
    if (start == 0) piece = piece.substr(0, piece.rfind(':'));
    while (!names.Knows(piece) && piece.find(':') != std::string::npos)
      piece.erase(piece.rfind(':'));
    columns.push_back(std::move(piece));
  }
  return columns;
}

void SplitClusters(const NameResolver& names, v1::Spec& spec) {
  if (spec.inference().cluster_column().empty()) return;
  const std::vector<std::string> columns = names.ResolveList(spec.inference().cluster_column());
  if (columns.empty() || columns.size() > 2) Fail("--cluster takes one column or two");
  spec.mutable_inference()->set_cluster_column(columns[0]);
  if (columns.size() == 2) spec.mutable_inference()->set_second_cluster_column(columns[1]);
}

void ResolveNames(const NameResolver& names, v1::Spec& spec) {
  const auto resolve = [&](std::string* name) {
    if (!name->empty()) *name = names.Resolve(*name);
  };
  names.ResolveAll(*spec.mutable_targets());
  names.ResolveAll(*spec.mutable_absorb_columns());
  names.ResolveAll(*spec.mutable_control_columns());
  SplitClusters(names, spec);
  RenameRoleColumns(spec, [&](const std::string& name) { return names.Resolve(name); });
  for (v1::DerivedColumn& derived : *spec.mutable_features()->mutable_derived()) {
    resolve(derived.mutable_left());
    resolve(derived.mutable_right());
  }
  for (v1::FeatureMap& map : *spec.mutable_features()->mutable_maps()) {
    if (map.has_interaction() && map.columns_size() == 1) {
      const std::vector<std::string> columns = SplitAtColons(names, map.columns(0));
      if (columns.size() < 2) Fail("the interaction {} is not A:B", Quoted(map.columns(0)));
      map.mutable_columns()->Assign(columns.begin(), columns.end());
    }
    names.ResolveAll(*map.mutable_columns());
  }

  v1::InputSpec& inputs = *spec.mutable_inputs();
  names.ResolveAll(*inputs.mutable_drop());
  names.ResolveAll(*inputs.mutable_only());
  names.ResolveAll(*spec.mutable_features()->mutable_increasing());
  names.ResolveAll(*spec.mutable_features()->mutable_decreasing());
  NameList apart;
  for (const std::string& text : spec.features().no_interact()) {
    for (const std::string& entry : names.Knows(text) ? std::vector{text} : SplitAtCommas(text)) {
      std::vector<std::string> columns =
          names.Knows(entry) ? std::vector{entry} : SplitAtColons(names, entry);
      for (std::string& name : columns) resolve(&name);
      apart.Add(fmt::to_string(fmt::join(columns, ":")));
    }
  }
  spec.mutable_features()->mutable_no_interact()->Swap(&apart);
  const auto declared = inputs.columns();
  inputs.clear_columns();
  std::map<std::string, v1::ColumnSpec*> entries;
  for (const v1::ColumnSpec& column : declared) {
    for (const std::string& name : names.ResolveList(column.name())) {
      // Two flags may have named one column, in a list or in another letter case.
      v1::ColumnSpec*& entry = entries[name];
      if (entry == nullptr || entry->type() != column.type()) entry = inputs.add_columns();
      entry->MergeFrom(column);
      entry->set_name(name);
    }
  }
}

Want WantOfRole(v1::ColumnRole role) {
  if (role == v1::COLUMN_ROLE_GROUP || role == v1::COLUMN_ROLE_CLUSTER ||
      role == v1::COLUMN_ROLE_ABSORB)
    return Want::kLevels;
  return role == v1::COLUMN_ROLE_INPUT || role == v1::COLUMN_ROLE_TIME ||
                 role == v1::COLUMN_ROLE_CONTROL
             ? Want::kAny
             : Want::kNumbers;
}

// What a spec says of each column, found without a search, since a file may have very many.
class ColumnUses {
 public:
  explicit ColumnUses(const v1::Spec& spec)
      : task_(spec.task()),
        roles_(RoleColumns(spec)),
        targets_(SetOf(spec.targets())),
        dropped_(SetOf(spec.inputs().drop())),
        only_(SetOf(spec.inputs().only())) {
    for (const auto& column : spec.inputs().columns()) types_.emplace(column.name(), column.type());
    for (const auto& column : spec.features().derived()) {
      operands_.insert({column.left(), column.right()});
    }
  }

  bool IsTarget(const std::string& name) const { return targets_.contains(name); }

  v1::ColumnType DeclaredType(const std::string& name) const {
    const auto type = types_.find(name);
    return type == types_.end() ? v1::COLUMN_TYPE_UNSPECIFIED : type->second;
  }

  Want WantOf(const std::string& name) const {
    const auto role = roles_.find(name);
    const bool target = IsTarget(name);
    const bool needed = target || operands_.contains(name) || role != roles_.end();
    const bool left_out = dropped_.contains(name) || (!only_.empty() && !only_.contains(name));
    if (left_out && !needed) return Want::kNothing;
    const v1::ColumnType type = DeclaredType(name);
    if (type == v1::COLUMN_TYPE_CATEGORY) return Want::kLevels;
    if (type == v1::COLUMN_TYPE_TEXT) return Want::kStrings;
    if (type == v1::COLUMN_TYPE_TIMESTAMP) return Want::kTimestamps;
    if (type == v1::COLUMN_TYPE_VECTOR) return Want::kVectors;
    if (type == v1::COLUMN_TYPE_NUMBER) return Want::kNumbers;
    if (target && task_ == v1::TASK_REGRESSION) return Want::kNumbers;
    if (target) return task_ == v1::TASK_CLASSIFICATION ? Want::kClasses : Want::kLabels;
    return role == roles_.end() ? Want::kAny : WantOfRole(role->second);
  }

 private:
  v1::Task task_;
  std::map<std::string, v1::ColumnRole> roles_;
  std::map<std::string, v1::ColumnType> types_;
  NameSet targets_;
  NameSet dropped_;
  NameSet only_;
  NameSet operands_;  // of derived columns
};

std::vector<ColumnRequest> TrainingColumns(const TableReader& reader, const ColumnUses& uses,
                                           const NameSet& lowercase) {
  std::vector<ColumnRequest> requests;
  NameSet seen;
  for (const std::string& name : reader.names()) {
    if (!seen.insert(name).second) reader.Require(name);  // fails, naming both columns
    const size_t position = requests.size();
    const Want want = uses.WantOf(name);
    const bool declared = uses.DeclaredType(name) != v1::COLUMN_TYPE_UNSPECIFIED;
    requests.push_back({.position = position,
                        .name = name,
                        .want = want,
                        .optional = want == Want::kAny && reader.header().names[position].empty(),
                        .lowercase = lowercase.contains(name),
                        .keep_usual_missing = want == Want::kLevels && uses.IsTarget(name),
                        .inferred = !declared && want != Want::kLevels && want != Want::kNothing});
  }
  return requests;
}

void DeclareCodes(const TablePlan& plan, const ColumnUses& uses, v1::Spec& spec) {
  for (const ColumnPlan& column : plan.columns) {
    const std::string& name = column.request.name;
    if (!column.codes || uses.DeclaredType(name) != v1::COLUMN_TYPE_UNSPECIFIED) continue;
    v1::ColumnSpec& declared = *spec.mutable_inputs()->add_columns();
    declared.set_name(name);
    declared.set_type(v1::COLUMN_TYPE_CATEGORY);
  }
}

}  // namespace

std::unique_ptr<TableReader> OpenForTraining(Source source, const v1::FileOptions& given,
                                             const v1::ModelInfo* like, v1::TrainRequest& request,
                                             std::span<const std::string> beside) {
  if (!given.keep().empty()) Fail("the file's option keep is only for predicting");
  v1::Spec& spec = *request.mutable_spec();
  ReadOptions options = ToReadOptions(given);
  NameList lowercase = given.lowercase();
  Recall(spec.inputs(), options);
  if (like != nullptr) {
    Recall(*like, options);
    for (std::string& name : RecallLowercase(*like)) lowercase.Add(std::move(name));
  }
  options.refuse_late_keys = true;
  for (const std::string& target : spec.targets()) {
    options.sought_names.push_back(target);
    for (std::string& name : SplitAtCommas(target)) options.sought_names.push_back(std::move(name));
  }
  if (!spec.targets().empty()) options.label_name = spec.targets(0);
  auto reader = std::make_unique<TableReader>(std::move(source), options);
  reader->RequireAbsent(beside);

  if (spec.targets().empty()) {
    if (reader->header().format != FileFormat::kLibsvm) {
      Fail(Refusal(FaultReason::kSpec, "there is no target. The columns are {}",
                   QuotedList(reader->names()))
               .Try("name the column to predict", "targets"));
    }
    spec.add_targets(reader->names().front());
  }
  const NameResolver names(*reader, *spec.mutable_features(), beside);
  for (const std::string& formula : given.derive()) {
    v1::DerivedColumn derived = ParseFormula(formula, names);
    *spec.mutable_features()->add_derived() = std::move(derived);
  }
  ResolveNames(names, spec);
  names.ResolveAll(lowercase);

  const ColumnUses uses(spec);
  const TablePlan& plan = reader->Start(TrainingColumns(*reader, uses, SetOf(lowercase)));
  DeclareCodes(plan, uses, spec);
  Remember(options, reader->header(), plan, request);
  return reader;
}

}  // namespace linserve::files
