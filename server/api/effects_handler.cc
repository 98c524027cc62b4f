#include <vector>

#include "core/model/effects.h"
#include "server/api/statistics_handlers.h"
#include "server/api/version_page.h"
#include "server/codec/repeated.h"
#include "server/codec/statistics_codec.h"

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
    v1::Effect* entry = response->add_effects();
    FieldCopy::Encode(effects[position], entry);
    return entry;
  });
  return absl::OkStatus();
}

}  // namespace linserve::server::handlers
