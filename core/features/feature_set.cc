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
  for (size_t row = 0; row < inputs.rows(); ++row) {
    if (IsMissing(column.cells, row)) return inputs.ReportMissing(position, row);
  }
  return absl::OkStatus();
}

}  // namespace

FeatureSet::FeatureSet() : FeatureSet(FeatureState()) {}

FeatureSet::FeatureSet(FeatureState state)
    : state_(std::make_shared<const FeatureState>(std::move(state))), starts_{0} {
  for (const FeatureMap& map : state_->maps) starts_.push_back(starts_.back() + WidthOf(map));
}

FeatureLabel FeatureSet::LabelOf(size_t feature) const {
  const size_t map = std::ranges::upper_bound(starts_, feature) - starts_.begin() - 1;
  return std::visit(
      [&](const auto& kind) { return kind.Label(feature - starts_[map], state_->columns); },
      state_->maps[map]);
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
  for (const FeatureMap& map : state_->maps) {
    const auto* levels = std::get_if<OneHotMap>(&map);
    marks.insert(
        marks.end(), WidthOf(map),
        levels != nullptr && std::ranges::count(columns, state_->columns[levels->column]) > 0);
  }
  return marks;
}

std::vector<std::vector<size_t>> FeatureSet::Sources() const {
  std::vector<std::vector<size_t>> sources;
  sources.reserve(width());
  for (const SourceRun& run : SourceRuns()) sources.resize(run.end, run.columns);
  return sources;
}

std::vector<SourceRun> FeatureSet::SourceRuns() const {
  std::vector<std::vector<size_t>> behind;
  for (size_t i = 0; i + state_->derivations.size() < state_->columns.size(); ++i) {
    behind.push_back({i});
  }
  for (const Derivation& derivation : state_->derivations) {
    behind.push_back(InputsBehind({{derivation.left, derivation.right}}, behind));
  }
  std::vector<SourceRun> runs;
  const auto add = [&](size_t count, std::span<const size_t> columns) {
    runs.push_back({(runs.empty() ? 0 : runs.back().end) + count, InputsBehind(columns, behind)});
  };
  for (const FeatureMap& map : state_->maps) {
    if (const auto* tables = std::get_if<TablesMap>(&map)) {
      for (const TableTerm& term : tables->terms) {
        const size_t first = tables->axes[term.first].column;
        const size_t second = tables->axes[term.second.value_or(term.first)].column;
        add(tables->WidthOf(term), {{first, second}});
      }
      continue;
    }
    // Of the other maps, only a polynomial has features that differ in their columns.
    const size_t step = std::holds_alternative<PolynomialMap>(map) ? 1 : WidthOf(map);
    for (size_t j = 0; j < WidthOf(map); j += step) {
      const auto label = [&](const auto& kind) { return kind.Label(j, state_->columns); };
      add(step, std::visit(label, map).columns);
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

absl::StatusOr<std::vector<FeatureBlock>> FeatureSet::Build(const Table& inputs, bool precise,
                                                            Warnings* warnings, UnseenLevels unseen,
                                                            const Watch* watch) const {
  MapInputs rows{inputs, state_->columns, {}, precise, warnings, unseen, watch};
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
    const bool sparse = std::holds_alternative<OneHotMap>(map) ||
                        std::holds_alternative<BagOfWordsMap>(map) ||
                        std::holds_alternative<SparseVectorMap>(map);
    const auto* tables = std::get_if<TablesMap>(&map);
    count += tables != nullptr ? tables->MostEntries() : sparse ? 1 : WidthOf(map);
  }
  return count;
}

size_t FeatureSet::BuildBytes(const Table& inputs, bool precise) const {
  const MapInputs rows{inputs, state_->columns, {}, precise};
  size_t bytes = state_->derivations.size() * inputs.rows() * sizeof(double);
  for (const FeatureMap& map : state_->maps) {
    bytes += std::visit([&](const auto& kind) { return kind.Bytes(rows); }, map);
  }
  return bytes;
}

}  // namespace linserve
