#include <absl/strings/str_replace.h>

#include "linserve/v1/effects.pb.h"
#include "server/api/disclosure.h"
#include "server/api/offline_page.h"
#include "server/api/review_handlers.h"
#include "server/api/version_page.h"
#include "server/codec/statistics_codec.h"
#include "server/codec/steady_text.h"

namespace linserve::server::handlers {
namespace {

// The page's data, as JSON that cannot end the script element around it.
absl::StatusOr<std::string> DossierData(const v1::ModelInfo& info, const Model& model) {
  v1::ListEffectsResponse effects;
  for (const Effect& effect : linserve::ListEffects(model))
    FieldCopy::Encode(effect, effects.add_effects());
  // A block of features has too many entries for a page, and shows its strongest among the effects.
  v1::GetRatingTableResponse ratings;
  if (const auto table = RatingTable::Create(model, 0.95, {}); table.ok()) {
    for (size_t i = 0; i < table->size(); ++i) {
      if (const Rating rating = table->At(i); rating.further_levels.empty() && !rating.is_feature)
        FieldCopy::Encode(rating, ratings.add_ratings());
    }
  }
  std::vector<std::string> parts;
  for (const Message* part : std::initializer_list<const Message*>{&info, &effects, &ratings}) {
    ASSIGN_OR_RETURN(parts.emplace_back(),
                     SteadyJson(*part, JsonKeys::kAsInProto, /*defaults=*/true));
  }
  return absl::StrReplaceAll(fmt::format("[{},{},{}]", parts[0], parts[1], parts[2]),
                             {{"<", "\\u003c"}});
}

}  // namespace

absl::Status GetDossier(Backend& backend, Call& call, const v1::GetDossierRequest& request,
                        v1::GetDossierResponse* response) {
  constexpr size_t kPieceBytes = size_t{64} << 10;
  ASSIGN_OR_RETURN(const VersionPage page, VersionPage::Open(backend, call, request));
  RETURN_IF_ERROR(call.Claim(
      EffortOfEntries(page.model().feature_count() + page.model().coefficients.size() / 2 + 4000)));
  // Aliases move, and every part must come from the same text.
  v1::ModelInfo info;
  Describe(backend.registry, *page.version, &info);
  info.clear_aliases();
  Withhold(*call.caller, info);
  ASSIGN_OR_RETURN(const std::string data, DossierData(info, page.model()));
  const std::string text = fmt::format("{}{}{}", kPageHead, data, kPageTail);
  // A piece begins with a whole character.
  const auto start_of = [&](size_t piece) {
    size_t at = std::min(piece * kPieceBytes, text.size());
    while (at < text.size() && (text[at] & 0xC0) == 0x80) ++at;
    return at;
  };
  page.Fill(text.size() / kPieceBytes + 1, response, [&](size_t piece) {
    response->add_pieces(text.substr(start_of(piece), start_of(piece + 1) - start_of(piece)));
    return kPieceBytes;
  });
  return absl::OkStatus();
}

}  // namespace linserve::server::handlers
