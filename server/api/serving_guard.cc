#include "server/api/serving_guard.h"

#include <algorithm>

#include "core/data/spelling.h"

namespace linserve::server {
namespace {

bool IsNoBetterThanConstant(const Model& model) {
  return std::ranges::count(model.warnings, WarningReason::kNoBetterThanConstant,
                            &Warning::reason) > 0;
}

// Training does not compare fewer than ten rows with a constant. And where nothing was held out, a
// fit with a feature for every other row beats one even on noise. An import records no rows.
bool IsUntested(const Model& model) {
  const size_t rows = model.summary.rows;
  return rows > 0 && (rows < 10 || (!model.summary.validation && rows < 2 * model.feature_count()));
}

}  // namespace

HeldAliases HoldAliases(Registry& registry, const Publication& publication, const Model& model,
                        bool repeat) {
  HeldAliases held;
  const bool no_better = IsNoBetterThanConstant(model);
  if (!no_better && !(repeat && IsUntested(model))) return held;
  for (const std::string& alias : publication.aliases) {
    absl::StatusOr<VersionPtr> served = registry.Find({.name = publication.name, .alias = alias});
    if (!served.ok() || IsNoBetterThanConstant((*served)->model)) continue;
    if (no_better || !IsUntested((*served)->model)) held.aliases.push_back(alias);
  }
  held.warning = {.reason = WarningReason::kNotServed,
                  .message = fmt::format(
                      "the new version is stored, but does not take over the alias {}, since it {}",
                      QuotedList(held.aliases),
                      no_better ? "is no better than a constant"
                                : "has too few rows to show that it beats a constant"),
                  .remedies = {{"to serve it anyway, move the alias yourself"}}};
  return held;
}

}  // namespace linserve::server
