#include "core/features/feature_set.h"

#include <algorithm>
#include <utility>

#include "core/data/conversion.h"
#include "core/data/spelling.h"
#include "core/features/feature_state.h"

namespace linserve {
namespace {

// The union of the input columns behind `columns`.
std::vector<size_t> InputsBehind(std::span<const size_t> columns,
                                 const std::vector<std::vector<size_t>>& behind) {
  std::vector<size_t> inputs;
  for (const size_t column : columns) {
    inputs.insert(inputs.end(), behind[column].begin(), behind[column].end());
  }
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  return inputs;
}

absl::Status ReportMissingCell(const MapInputs& inputs, size_t position) {
  const Column& column = inputs.column(position);
  for (size_t row = 0; column.complete_means.empty() && row < inputs.rows(); ++row) {
    if (IsMissing(column.cells, row)) return inputs.ReportMissing(position, row);
  }
  return absl::OkStatus();
}

}  // namespace

FeatureSet::FeatureSet() : FeatureSet(FeatureState()) {}

FeatureSet::FeatureSet(FeatureState state)
    : state_(std::make_shared<const FeatureState>(std::move(state))) {
  std::vector<Term> terms;
  const auto add = [&](Term term) {
    term.first = width_;
    width_ += term.width;
    terms.push_back(std::move(term));
  };
  for (const FeatureMap& map : state_->maps) {
    const auto* tables = std::get_if<TablesMap>(&map);
    if (tables == nullptr) {
      add({.width = WidthOf(map), .map = &map});
      continue;
    }
    for (const TableTerm& table : tables->terms) {
      const Grid grid = tables->GridOf(table);
      add({.width = grid.cells(), .map = &map, .grid = grid, .errors = table.errors});
    }
  }
  terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
}

FeatureLabel FeatureSet::LabelOf(size_t feature) const {
  const Term& term = std::ranges::upper_bound(terms(), feature, {}, &Term::first)[-1];
  return term.Label(feature - term.first, state_->columns);
}

std::string FeatureSet::NameOf(size_t feature) const { return LabelOf(feature).name; }

std::vector<std::string> FeatureSet::Names() const {
  std::vector<std::string> names(width());
  for (size_t j = 0; j < names.size(); ++j) names[j] = NameOf(j);
  return names;
}

std::string FeatureSet::TermOf(size_t feature) const {
  std::string term;
  for (const size_t column : LabelOf(feature).columns) {
    term += (term.empty() ? "" : ":") + state_->columns[column];
  }
  return term;
}

std::vector<bool> FeatureSet::LevelsOf(std::span<const std::string> columns) const {
  std::vector<bool> marks;
  for (const Term& term : terms()) {
    marks.insert(
        marks.end(), term.width,
        term.is_category() && std::ranges::count(columns, term.grid.Name(state_->columns)) > 0);
  }
  return marks;
}

std::vector<const Vocabulary*> FeatureSet::LevelsByColumn() const {
  std::vector<const Vocabulary*> levels(state_->columns.size());
  for (const Term& term : terms()) {
    for (const Axis* axis : term.grid.axes) {
      const Vocabulary*& known = levels[axis->column];
      if (axis->kind == AxisKind::kLevels &&
          (known == nullptr || known->size() < axis->levels.size()))
        known = &axis->levels;
    }
  }
  return levels;
}

std::vector<SourceRun> FeatureSet::SourceRuns() const {
  std::vector<std::vector<size_t>> behind;
  for (size_t i = 0; i + state_->derivations.size() < state_->columns.size(); ++i) {
    behind.push_back({i});
  }
  for (const Derivation& derivation : state_->derivations) {
    behind.push_back(InputsBehind(derivation.Operands(), behind));
  }
  std::vector<SourceRun> runs;
  for (const Term& term : terms()) {
    // Only a polynomial has features that differ in their columns.
    const size_t step = std::holds_alternative<PolynomialMap>(*term.map) ? 1 : term.width;
    for (size_t j = 0; j < term.width; j += step) {
      runs.push_back({.end = term.first + j + step,
                      .columns = InputsBehind(term.Label(j, state_->columns).columns, behind),
                      .centered_vector = std::holds_alternative<DenseVectorMap>(*term.map)});
    }
  }
  return runs;
}

absl::StatusOr<FeatureSet> FeatureSet::Checked(FeatureState state, const Schema& schema) {
  if (state.columns.size() != schema.size() + state.derivations.size() ||
      !std::ranges::equal(schema, std::span(state.columns).first(schema.size()), {},
                          &InputColumn::name)) {
    return InvalidArgument("the model's features do not name the columns of its schema");
  }
  Schema columns = schema;
  for (const Derivation& derivation : state.derivations) {
    if (!derivation.Suits(columns)) {
      return InvalidArgument("the model's derived column {} is damaged",
                             Quoted(state.columns[columns.size()]));
    }
    columns.push_back({.type = ColumnType::kNumber});
  }
  for (const std::vector<size_t>* listed : {&state.complete, &state.required, &state.closed}) {
    if (std::ranges::any_of(*listed, [&](size_t c) { return c >= columns.size(); })) {
      return InvalidArgument("the model's features refer to a column that it lacks");
    }
  }
  for (size_t i = 0; i < state.maps.size(); ++i) {
    if (!std::visit([&](const auto& map) { return map.Suits(columns); }, state.maps[i])) {
      return InvalidArgument("the model's feature map {} is damaged", i + 1);
    }
  }
  return FeatureSet(std::move(state));
}

absl::StatusOr<std::vector<FeatureBlock>> FeatureSet::Build(const Table& inputs, FeatureForm form,
                                                            Warnings* warnings, UnseenLevels unseen,
                                                            const Watch* watch) const {
  MapInputs rows{inputs, state_->columns, {}, form, warnings, unseen, watch};
  rows.required = state_->required;
  rows.closed = state_->closed;
  for (const Derivation& derivation : state_->derivations) {
    RETURN_IF_ERROR(Derive(derivation, rows));
  }
  if (warnings != nullptr) {
    for (const size_t column : state_->required) RETURN_IF_ERROR(ReportMissingCell(rows, column));
    for (const size_t column : state_->complete) RETURN_IF_ERROR(ReportMissingCell(rows, column));
  }
  std::vector<FeatureBlock> blocks;
  blocks.reserve(state_->maps.size());
  for (const FeatureMap& map : state_->maps) {
    const absl::Status built =
        std::visit([&](const auto& kind) { return kind.Build(rows, blocks); }, map);
    RETURN_IF_ERROR(rows.Alive());
    RETURN_IF_ERROR(built);
  }
  return blocks;
}

size_t FeatureSet::RowEntries() const {
  size_t count = 0;
  for (const FeatureMap& map : state_->maps) {
    const bool sparse =
        std::holds_alternative<BagOfWordsMap>(map) || std::holds_alternative<SparseVectorMap>(map);
    const auto* tables = std::get_if<TablesMap>(&map);
    count += tables != nullptr ? tables->MaxEntries() : sparse ? 1 : WidthOf(map);
  }
  return count;
}

size_t FeatureSet::BuildBytes(const Table& inputs, FeatureForm form) const {
  const MapInputs rows{inputs, state_->columns, {}, form};
  size_t bytes = state_->derivations.size() * inputs.rows() * sizeof(double);
  for (const FeatureMap& map : state_->maps) {
    bytes += std::visit([&](const auto& kind) { return kind.Bytes(rows); }, map);
  }
  return bytes;
}

}  // namespace linserve
