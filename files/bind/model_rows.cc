#include "files/bind/model_rows.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "files/bind/chunk_table.h"
#include "files/bind/file_options.h"
#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

Want WantOfInput(const v1::InputColumn& input) {
  switch (input.type()) {
    case v1::COLUMN_TYPE_NUMBER:
      return Want::kNumbers;
    case v1::COLUMN_TYPE_TIMESTAMP:
      return Want::kTimestamps;
    case v1::COLUMN_TYPE_VECTOR:
      return Want::kVectors;
    default:
      return Want::kStrings;
  }
}

ReadOptions ModelReadOptions(const v1::FileOptions& given, const Purpose& purpose,
                             const v1::ModelInfo& model, const v1::ModelInfo* other) {
  if (!given.derive().empty()) Fail("the file's option derive is only for training");
  if (!given.keep().empty() && !purpose.predictions)
    Fail("the file's option keep is only for predicting");
  ReadOptions options = ToReadOptions(given);
  Recall(model, options);
  Recall(model.spec().inputs(), options);
  if (other != nullptr) {
    // A marker such as -999 may be a value to one version. The server applies each version's own.
    options.missing_markers.assign(given.missing().begin(), given.missing().end());
    for (const v1::ModelInfo* version : {&model, other}) {
      for (const std::string& marker : version->spec().inputs().missing_markers()) {
        if (!ParsePlainNumber(marker)) options.missing_markers.push_back(marker);
      }
    }
  }
  if (purpose.predictions && !given.keep_empty_rows()) options.empty_rows = EmptyRows::kWarn;
  if (!purpose.targets && !given.keep_totals()) options.totals = Totals::kWarn;
  options.base_is_known = true;
  options.label_name = model.spec().targets(0);
  options.sought_names.assign(model.spec().targets().begin(), model.spec().targets().end());
  if (!purpose.only_input.empty()) options.sought_names.push_back(purpose.only_input);
  for (const v1::InputColumn& input : model.schema().inputs()) {
    options.sought_names.push_back(input.name());
    if (input.type() == v1::COLUMN_TYPE_VECTOR) options.features_name = input.name();
  }
  return options;
}

// The model's inputs and, if asked for, its targets after them, typed by its schema.
std::vector<ColumnRequest> ModelColumns(const TableReader& reader, const v1::FileOptions& options,
                                        const Purpose& purpose, const v1::ModelInfo& model) {
  std::set<size_t> lowercase;
  for (const std::string& name : options.lowercase()) lowercase.insert(reader.Require(name));
  std::vector<ColumnRequest> requests;
  std::map<size_t, std::string> taken;
  const auto add = [&](const std::string& name, Want want, uint32_t width) {
    if (std::ranges::count(purpose.beside, name) > 0) return;
    const size_t position = reader.Require(name);
    // A file with only "x" must not feed both "x" and "X".
    if (const auto [twin, added] = taken.emplace(position, name); !added) {
      Fail("the model needs both {} and {}, and the file has only one of them", twin->second, name);
    }
    requests.push_back({.position = position,
                        .name = name,
                        .want = want,
                        .from_model = true,
                        .lowercase = lowercase.contains(position),
                        .keep_usual_missing = want == Want::kStrings,
                        .width = width});
  };
  const v1::Schema& schema = model.schema();
  for (const v1::InputColumn& input : schema.inputs()) {
    if (purpose.only_input.empty() || input.name() == purpose.only_input)
      add(input.name(), WantOfInput(input), input.width());
  }
  if (requests.empty() && !purpose.only_input.empty()) add(purpose.only_input, Want::kStrings, 0);
  for (int i = 0; purpose.targets && i < model.spec().targets_size(); ++i) {
    const bool strings = !schema.classes().empty() && !schema.numeric_classes();
    add(model.spec().targets(i), strings ? Want::kStrings : Want::kNumbers, 0);
  }
  // A model of the intercept alone still needs to know how many rows there are.
  if (requests.empty()) requests.push_back({.name = "(rows)", .want = Want::kNothing});
  return requests;
}

// As text, since any cell can be that.
void AddIfPresent(const TableReader& reader, const v1::InputColumn& wanted,
                  std::vector<ColumnRequest>& columns) {
  const std::vector<std::string>& names = reader.names();
  auto found = std::ranges::find(names, wanted.name());
  if (found == names.end()) found = std::ranges::find(names, FoldedText(wanted.name()), FoldedText);
  if (found == names.end() || std::ranges::count(columns, wanted.name(), &ColumnRequest::name) > 0)
    return;
  columns.push_back({.position = static_cast<size_t>(found - names.begin()),
                     .name = wanted.name(),
                     .want = Want::kStrings,
                     .from_model = true,
                     .keep_usual_missing = true,
                     .dispensable = true,
                     .spells_numbers = wanted.type() == v1::COLUMN_TYPE_NUMBER});
}

// The columns that had a role in training, and that this purpose uses if the file has them.
void WantRoles(const v1::Spec& spec, Purpose& purpose) {
  const auto want = [&](const std::string& name, v1::ColumnType type) {
    if (name.empty() || std::ranges::count(purpose.beside, name) > 0) return;
    v1::InputColumn& column = *purpose.also_wanted.Add();
    column.set_name(name);
    column.set_type(type);
  };
  const bool precisions = spec.inference().weights_are() == v1::WEIGHT_MEANING_PRECISION;
  if (purpose.sampling || (purpose.intervals && precisions))
    want(spec.weight_column(), v1::COLUMN_TYPE_NUMBER);
  if (purpose.sampling || purpose.update)
    want(spec.validation().group_column(), v1::COLUMN_TYPE_CATEGORY);
  if (!purpose.sampling) return;
  want(spec.inference().cluster_column(), v1::COLUMN_TYPE_CATEGORY);
  want(spec.inference().second_cluster_column(), v1::COLUMN_TYPE_CATEGORY);
}

}  // namespace

ModelRows::ModelRows(Source source, const v1::FileOptions& options, const Purpose& purpose,
                     const v1::ModelInfo& model, const v1::ModelInfo* candidate)
    : reader_(std::move(source), candidate == nullptr
                                     ? ModelReadOptions(options, purpose, model, nullptr)
                                     : ModelReadOptions(options, purpose, *candidate, &model)) {
  reader_.RequireAbsent(purpose.beside);
  std::vector<size_t> kept = Keep(options);
  Purpose wanted = purpose;
  // With other targets, the server's refusal says more than a column's absence would.
  wanted.targets &=
      candidate == nullptr ||
      std::ranges::is_permutation(model.spec().targets(), candidate->spec().targets());
  std::vector<ColumnRequest> columns = ModelColumns(reader_, options, wanted, model);
  const std::string& weight = purpose.update ? model.spec().weight_column() : purpose.weight;
  for (const auto& [name, want] :
       {std::pair(weight, Want::kNumbers), std::pair(purpose.by, Want::kStrings)}) {
    const bool known = std::ranges::count(columns, name, &ColumnRequest::name) > 0 ||
                       std::ranges::count(purpose.beside, name) > 0;
    if (!name.empty() && !known) columns.push_back({reader_.Require(name), name, want});
  }
  WantRoles(model.spec(), wanted);
  if (candidate != nullptr) WantRoles(candidate->spec(), wanted);
  for (const v1::InputColumn& column : wanted.also_wanted) AddIfPresent(reader_, column, columns);
  first_count_ = columns.size();
  if (candidate != nullptr)
    AddCandidate(ModelColumns(reader_, options, wanted, *candidate), columns);
  reader_.Start(std::move(columns), std::move(kept));
}

std::vector<size_t> ModelRows::Keep(const v1::FileOptions& options) {
  std::vector<size_t> positions;
  std::set<size_t> taken;
  for (const std::string& list : options.keep()) {
    for (const std::string& name : reader_.Find(list) ? std::vector{list} : SplitAtCommas(list)) {
      const size_t position = reader_.Require(name);
      if (!taken.insert(position).second) continue;
      positions.push_back(position);
      kept_names_.push_back(reader_.names()[position]);
    }
  }
  return positions;
}

void ModelRows::AddCandidate(const std::vector<ColumnRequest>& wanted,
                             std::vector<ColumnRequest>& columns) {
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < columns.size(); ++i) positions[columns[i].name] = i;
  bool differ = false;
  for (const ColumnRequest& column : wanted) {
    const auto known = positions.find(column.name);
    const bool shared = known != positions.end() && columns[known->second].want == column.want &&
                        columns[known->second].width == column.width;
    differ |= known != positions.end() && !shared;
    second_.push_back(shared ? known->second : columns.size());
    if (!shared) columns.push_back(column);
  }
  if (differ) return;
  second_.clear();
  first_count_ = columns.size();
}

void ModelRows::Fill(const Chunk& chunk, v1::Table& table) const {
  for (size_t i = 0; i < first_count_; ++i) FillColumn(chunk.columns[i], *table.add_columns());
}

void ModelRows::FillForCandidate(const Chunk& chunk, v1::Table& table) const {
  for (const size_t i : second_) FillColumn(chunk.columns[i], *table.add_columns());
}

}  // namespace linserve::files
