#include "core/search/layout.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/design/design_memory.h"

namespace linserve::gam {
namespace {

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

}  // namespace

absl::StatusOr<Layout> Layout::Of(const Job& job, const FeatureSpec& spec) {
  const auto reserve = [&](size_t width, double bytes) { return job.Require(width, bytes); };
  ASSIGN_OR_RETURN(const FeatureSet plain,
                   FitFeatures(spec, job.data.schema, job.data.inputs, Span(job.responses.weights),
                               job.context.limits, reserve, &job.watch));
  const FeatureState& state = plain.state();
  Layout layout{.plain = plain,
                .inputs = {.table = job.data.inputs, .names = state.columns, .watch = &job.watch},
                .memory = ClaimOn(&job.watch)};
  const SolverMemory posed = MemoryToPose(job, plain, false);
  RETURN_IF_ERROR(job.Reserve(layout.memory, plain.width(), posed.kept, posed.running));
  for (const Derivation& derivation : state.derivations) {
    RETURN_IF_ERROR(Derive(derivation, layout.inputs));
  }
  std::set<size_t> curved;  // columns whose curves have a slot for missing cells
  for (const FeatureMap& map : state.maps) {
    const auto* missing = std::get_if<MissingMap>(&map);
    if (const auto* number = std::get_if<NumberMap>(&map)) {
      if (!curved.insert(number->column).second) continue;
      layout.variables.push_back(
          {.column = number->column, .direction = spec.DirectionOf(state.columns[number->column])});
    } else if (const auto* time = std::get_if<TimestampMap>(&map)) {
      curved.insert(time->column);
      AddTimeVariables(*time, layout.variables);
    } else if (const auto* tables = std::get_if<TablesMap>(&map); tables && tables->is_category()) {
      layout.variables.push_back({.column = tables->axes[0].column, .levels = tables->axes.data()});
    } else if (missing == nullptr || !curved.contains(missing->column)) {
      layout.kept.push_back({.map = &map});
    }
  }
  for (KeptMap& kept : layout.kept) {
    const auto build = [&](const auto& any) { return any.Build(layout.inputs, kept.blocks); };
    RETURN_IF_ERROR(std::visit(build, *kept.map));
    RETURN_IF_ERROR(job.Alive());
  }
  return layout;
}

}  // namespace linserve::gam
