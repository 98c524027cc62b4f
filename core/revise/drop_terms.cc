#include "core/revise/drop_terms.h"

#include <algorithm>
#include <cmath>

#include "core/base/fault.h"

namespace linserve {
namespace {

template <typename Visit>
void ForEachColumn(FeatureMap& map, const Visit& visit) {
  const auto of_kind = [&](auto& kind) {
    if constexpr (requires { kind.column; }) {
      visit(kind.column);
    } else if constexpr (requires { kind.columns; }) {
      std::ranges::for_each(kind.columns, visit);
    } else {
      for (Axis& axis : kind.axes) visit(axis.column);
    }
  };
  std::visit(of_kind, map);
}

// Keeps the runs of `width` values whose mark is set. Values beyond the marks stay.
template <typename T>
void KeepMarked(const std::vector<bool>& kept, std::vector<T>& values, size_t width = 1) {
  std::vector<T> rest;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i / width >= kept.size() || kept[i / width]) rest.push_back(std::move(values[i]));
  }
  values = std::move(rest);
}

// For each position, how many marks before it are set.
std::vector<size_t> PlacesOf(const std::vector<bool>& kept) {
  std::vector<size_t> places = {0};
  for (const bool mark : kept) places.push_back(places.back() + (mark ? 1 : 0));
  return places;
}

void KeepTables(const std::vector<bool>& kept, TablesMap& map) {
  KeepMarked(kept, map.terms);
  std::vector<bool> used(map.axes.size());
  for (const TableTerm& term : map.terms) {
    for (const uint32_t a : term.axes) used[a] = true;
  }
  KeepMarked(used, map.axes);
  const std::vector<size_t> places = PlacesOf(used);
  for (TableTerm& term : map.terms) {
    for (uint32_t& a : term.axes) a = places[a];
  }
}

void KeepMaps(const std::vector<bool>& dropped, FeatureState& state) {
  std::vector<bool> maps;
  auto next = dropped.begin();
  for (FeatureMap& map : state.maps) {
    auto* tables = std::get_if<TablesMap>(&map);
    std::vector<bool> kept(tables != nullptr ? tables->terms.size() : 1);
    for (auto&& mark : kept) mark = !*next++;
    if (tables != nullptr) KeepTables(kept, *tables);
    maps.push_back(std::ranges::count(kept, true) > 0);
  }
  KeepMarked(maps, state.maps);
}

void KeepColumns(FeatureState& state, Model& model) {
  const size_t inputs = model.schema.size();
  std::vector<bool> used(state.columns.size());
  for (FeatureMap& map : state.maps) ForEachColumn(map, [&](size_t c) { used[c] = true; });
  for (size_t c = used.size(); c-- > 0;) {
    const std::string& name = state.columns[c];
    if (name == model.spec.exposure_column || name == model.spec.offset_column) used[c] = true;
    if (c < inputs || !used[c]) continue;
    for (const size_t operand : state.derivations[c - inputs].Operands()) used[operand] = true;
  }
  KeepMarked({used.begin() + static_cast<std::ptrdiff_t>(inputs), used.end()}, state.derivations);
  KeepMarked(used, state.columns);
  KeepMarked(used, model.schema);
  for (std::vector<size_t>* listed : {&state.complete, &state.required, &state.closed})
    std::erase_if(*listed, [&](size_t c) { return !used[c]; });
  RenumberColumns(PlacesOf(used), state);
  if (model.schema.size() < inputs) model.row_hashes.clear();
}

// The other estimates and their errors still hold, but not the intercept's.
void KeepEstimates(const std::vector<bool>& kept, size_t outputs, Uncertainty& uncertainty) {
  for (auto* each :
       {&uncertainty.estimates, &uncertainty.std_errors, &uncertainty.own_degrees_of_freedom})
    KeepMarked(kept, *each, outputs);
  std::ranges::fill(std::span(uncertainty.std_errors).last(outputs), std::nan(""));
  KeepMarked(kept, uncertainty.references);
  const std::vector<size_t> places = PlacesOf(kept);
  for (int64_t& level : uncertainty.references)
    level = level < 0 || !kept[level] ? -1 : static_cast<int64_t>(places[level]);
}

}  // namespace

void RenumberColumns(std::span<const size_t> places, FeatureState& state) {
  const auto renumber = [&](size_t& column) { column = places[column]; };
  for (FeatureMap& map : state.maps) ForEachColumn(map, renumber);
  for (Derivation& derivation : state.derivations) {
    for (Summand& summand : derivation.summands) renumber(summand.column);
    if (derivation.summands.empty()) renumber(derivation.left);
    if (derivation.summands.empty() && !derivation.element) renumber(derivation.right);
  }
  for (std::vector<size_t>* listed : {&state.complete, &state.required, &state.closed})
    std::ranges::for_each(*listed, renumber);
}

void UpdateIntercepts(Model& model) {
  model.intercepts = model.centered_intercepts;
  const size_t outputs = model.output_count();
  for (size_t i = 0; i < model.coefficients.size(); ++i)
    model.intercepts[i % outputs] -= model.coefficients[i] * model.centers[i / outputs];
}

void ForgetPredictions(Model& model) {
  model.summary.training_metrics.clear();
  model.summary.curve_gain = 0;
  model.residual_quantiles.clear();
  model.weighted_quantiles.clear();
  if (model.uncertainty) model.uncertainty->interval_factor.clear();
  model.path.clear();
  model.curvature.reset();
  model.drift_baseline.reset();
  model.memo = {};
}

absl::Status DropTerms(const std::vector<bool>& dropped, Model& model) {
  if (std::ranges::count(dropped, false) == 0) {
    return Refusal(FaultReason::kSpec, "the model would be left with no term");
  }
  ForgetPredictions(model);
  const size_t outputs = model.output_count();
  std::vector<bool> kept;
  for (size_t t = 0; t < dropped.size(); ++t)
    kept.insert(kept.end(), model.features.terms()[t].width, !dropped[t]);
  for (size_t i = 0; i < model.coefficients.size(); ++i) {
    if (const size_t j = i / outputs; !kept[j])
      model.centered_intercepts[i % outputs] +=
          model.coefficients[i] * (model.means[j] - model.centers[j]);
  }
  for (auto* each : {&model.centers, &model.deviations, &model.means}) KeepMarked(kept, *each);
  KeepMarked(kept, model.coefficients, outputs);
  UpdateIntercepts(model);
  model.summary.nonzero_count =
      model.coefficients.size() - std::ranges::count(model.coefficients, 0);
  if (model.uncertainty) KeepEstimates(kept, outputs, *model.uncertainty);
  const std::vector<size_t> places = PlacesOf(kept);
  std::erase_if(model.level_totals,
                [&](const auto& totals) { return !kept[totals.first_feature]; });
  for (LevelTotals& totals : model.level_totals)
    totals.first_feature = places[totals.first_feature];

  FeatureState state = model.features.state();
  KeepMaps(dropped, state);
  KeepColumns(state, model);
  ASSIGN_OR_RETURN(model.features, FeatureSet::Checked(std::move(state), model.schema));
  return absl::OkStatus();
}

}  // namespace linserve
