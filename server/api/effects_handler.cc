#include <vector>

#include "core/model/effects.h"
#include "server/api/statistics_handlers.h"
#include "server/api/version_page.h"
#include "server/codec/repeated.h"

namespace linserve::server::handlers {

absl::Status ListEffects(Backend& backend, Call& call, const v1::ListEffectsRequest& request,
                         v1::ListEffectsResponse* response) {
  ASSIGN_OR_RETURN(const VersionPage page, VersionPage::Open(backend, call, request));
  // Every term is listed, to rank them. An entry's effort covers two labels, or ten coefficients.
  RETURN_IF_ERROR(call.Claim(EffortOfEntries(page.model().feature_count() / 2 +
                                             page.model().coefficients.size() / 10 + 100)));
  const std::vector<Effect> effects = linserve::ListEffects(page.model());
  Fill(page.model().OutputNames(), response->mutable_outputs());
  page.Fill(effects.size(), response, [&](size_t position) {
    const Effect& effect = effects[position];
    v1::Effect* entry = response->add_effects();
    entry->set_term(effect.term);
    for (const EffectAxis& axis : effect.axes) {
      v1::EffectAxis* side = entry->add_axes();
      side->set_name(axis.name);
      side->set_time_zone(axis.time_zone);
      Fill(axis.labels, side->mutable_labels());
      Fill(axis.knots, side->mutable_knots());
    }
    Fill(effect.values, entry->mutable_values());
    Fill(effect.errors, entry->mutable_errors());
    Fill(effect.shares, entry->mutable_shares());
    Fill(effect.deviations, entry->mutable_deviations());
    entry->set_importance(effect.importance);
    return entry;
  });
  return absl::OkStatus();
}

}  // namespace linserve::server::handlers
