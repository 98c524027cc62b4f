#include "core/search/layout.h"

#include "core/data/spelling.h"

#include <algorithm>

#include "core/design/design_memory.h"
#include "core/design/orderings.h"

namespace linserve::gam {
namespace {

// The elements of a longer vector, such as an embedding, keep their straight lines.
constexpr size_t kMaxCurvedElements = 256;

// The trend, and the calendar cycles that the plain model found the rows to span.
void AddTimeVariables(const TimestampMap& map, std::vector<Variable>& variables) {
  constexpr int64_t kDay = 86'400'000'000;
  variables.push_back({.column = map.column});
  for (const Wave& wave : map.waves) {
    if (wave.harmonic != 1) continue;
    variables.push_back({.column = map.column,
                         .part = wave.period == kDay       ? TimePart::kHour
                                 : wave.period == 7 * kDay ? TimePart::kWeekday
                                                           : TimePart::kDayOfYear});
  }
}

FeatureSet WithElementsAsColumns(FeatureState state) {
  for (const FeatureMap& map : std::exchange(state.maps, {})) {
    const auto* vector = std::get_if<DenseVectorMap>(&map);
    if (vector == nullptr || vector->width() > kMaxCurvedElements) {
      state.maps.push_back(map);
      continue;
    }
    for (uint32_t j = 0; j < vector->width(); ++j) {
      state.maps.emplace_back(NumberMap{.column = state.columns.size(), .mean = vector->means[j]});
      state.columns.push_back(vector->Label(j, state.columns).name);
      state.derivations.push_back({.left = vector->column, .element = j});
    }
  }
  return FeatureSet(std::move(state));
}

void SortMaps(const Job& job, const FeatureSpec& spec, Layout& layout) {
  const ColumnNames names = layout.inputs.names;
  std::set<size_t> curved;  // columns whose curves have a slot for missing cells
  for (const Term& term : layout.plain.terms()) {
    const auto* missing = std::get_if<MissingMap>(term.map);
    if (const auto* number = std::get_if<NumberMap>(term.map)) {
      if (!curved.insert(number->column).second) continue;
      layout.variables.push_back({.column = number->column,
                                  .direction = spec.DirectionOf(names[number->column]),
                                  .is_number = true});
    } else if (const auto* time = std::get_if<TimestampMap>(term.map)) {
      curved.insert(time->column);
      AddTimeVariables(*time, layout.variables);
    } else if (term.is_category()) {
      layout.variables.push_back(
          {.column = term.grid.axes[0]->column, .levels = term.grid.axes[0]});
    } else if (missing == nullptr || !curved.contains(missing->column)) {
      layout.kept.push_back(
          {.map = term.map, .orderings = OrderingsOfTable(spec, term.grid, names)});
    }
    const std::vector<const Axis*>& axes = term.grid.axes;
    // The search makes no second table over the columns of one that the user named.
    for (const Axis* a : axes) {
      for (const Axis* b : axes) {
        if (a->column != b->column) layout.apart.emplace(a->column, b->column);
      }
    }
    if (axes.size() == 1 && !term.is_category() && curved.insert(axes[0]->column).second) {
      layout.variables.push_back(
          {.column = axes[0]->column,
           .direction = spec.DirectionOf(names[axes[0]->column]),
           .is_number = !HasType(job.data.schema, axes[0]->column, ColumnType::kTimestamp),
           .has_own_map = true});
    }
  }
}

// An entry is a column's name, or two names with a colon between them. A name may hold colons.
absl::Status KeepApart(const std::string& entry, Layout& layout) {
  const ColumnNames names = layout.inputs.names;
  const auto find = [&](std::string_view name) -> size_t {
    return std::ranges::find(names, name) - names.begin();
  };
  size_t first = find(entry);
  size_t second = first;
  for (size_t at = entry.find(':');
       std::max(first, second) == names.size() && at != std::string::npos;
       at = entry.find(':', at + 1)) {
    first = find(std::string_view(entry).substr(0, at));
    second = find(std::string_view(entry).substr(at + 1));
  }
  if (std::max(first, second) == names.size()) {
    return Refusal(FaultReason::kUnknownColumn,
                   "{} cannot be kept out of interactions: it is not an input, or two of them with "
                   "a colon between",
                   Quoted(entry));
  }
  layout.apart.insert({{first, second}, {second, first}});
  return absl::OkStatus();
}

// A derived column keeps apart from whatever its operands do.
void KeepDerivedColumnsApart(Layout& layout) {
  const FeatureState& state = layout.plain.state();
  size_t column = state.columns.size() - state.derivations.size();
  for (const Derivation& derivation : state.derivations) {
    for (const auto& [a, b] : std::set(layout.apart)) {
      if (std::ranges::count(derivation.Operands(), a) == 0) continue;
      layout.apart.insert({{column, a == b ? column : b}, {a == b ? column : b, column}});
    }
    ++column;
  }
}

}  // namespace

absl::StatusOr<Layout> Layout::Of(const Job& job, const FeatureSpec& spec) {
  const auto reserve = [&](size_t width, double bytes) { return job.Require(width, bytes); };
  ASSIGN_OR_RETURN(const FeatureSet fitted,
                   FitFeatures(spec, job.data.schema, job.data.inputs, Span(job.responses.weights),
                               job.context.limits, reserve, &job.watch));
  const FeatureSet plain = WithElementsAsColumns(fitted.state());
  Layout layout{
      .plain = plain,
      .inputs = {.table = job.data.inputs, .names = plain.state().columns, .watch = &job.watch},
      .max_terms = spec.max_terms ? *spec.max_terms : SIZE_MAX,
      .max_order = spec.max_order ? *spec.max_order : SIZE_MAX,
      .memory = ClaimOn(&job.watch)};
  const SolverMemory posed = MemoryToPose(job, plain, {});
  RETURN_IF_ERROR(job.Reserve(layout.memory, plain.width(), posed.kept, posed.running));
  for (const Derivation& derivation : plain.state().derivations)
    RETURN_IF_ERROR(Derive(derivation, layout.inputs));
  SortMaps(job, spec, layout);
  for (const std::string& entry : spec.no_interact) RETURN_IF_ERROR(KeepApart(entry, layout));
  for (const std::string& name : job.spec().control_columns)
    RETURN_IF_ERROR(KeepApart(name, layout));
  KeepDerivedColumnsApart(layout);
  for (Variable& variable : layout.variables) {
    variable.is_control = job.spec().controls(layout.inputs.names[variable.column]);
    if (variable.is_control && spec.max_terms) ++layout.max_terms;
  }
  if (layout.kept.size() > layout.max_terms) {
    return Refusal(FaultReason::kSpec,
                   "the texts, vectors and maps alone make {} terms, and the most is {}",
                   layout.kept.size(), layout.max_terms);
  }
  for (KeptMap& kept : layout.kept) {
    const auto build = [&](const auto& any) { return any.Build(layout.inputs, kept.blocks); };
    RETURN_IF_ERROR(std::visit(build, *kept.map));
    RETURN_IF_ERROR(job.Alive());
  }
  return layout;
}

bool Layout::MayInteract(uint32_t a, uint32_t b) const {
  const size_t first = variables[a].column;
  const size_t second = variables[b].column;
  return max_order > 1 && !apart.contains({first, second}) && !apart.contains({first, first}) &&
         !apart.contains({second, second});
}

}  // namespace linserve::gam
