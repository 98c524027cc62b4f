#include <algorithm>
#include <set>
#include <utility>

#include "core/model/coefficients.h"
#include "server/api/disclosure.h"
#include "server/api/drift_handlers.h"
#include "server/api/handlers.h"
#include "server/api/paging.h"
#include "server/api/requests.h"
#include "server/api/version_page.h"
#include "server/codec/statistics_codec.h"

namespace linserve::server::handlers {
namespace {

constexpr size_t kMostListings = 1000;

void SummarizeTraffic(Backend& backend, const VersionId& id, v1::ModelListing& listing) {
  const std::optional<RecentDrift> recent = DriftOfTraffic(backend, id);
  if (!recent) return;
  v1::TrafficSummary& traffic = *listing.mutable_traffic();
  traffic.set_rows(recent->drift.rows);
  traffic.set_drifted_columns(recent->drift.drifted_columns);
  traffic.set_too_few_rows(recent->drift.too_few_rows);
  traffic.set_uncounted_rows(recent->drift.uncounted_rows);
}

// Up to `count` versions that follow `after`, of the models that the caller may see.
absl::StatusOr<std::vector<v1::ModelListing>> ListInScope(Registry& registry, const Caller& caller,
                                                          const std::string& name, VersionId after,
                                                          size_t count) {
  const size_t step = caller.SeesAll() ? count : kMostListings;
  std::vector<v1::ModelListing> seen;
  for (bool more = true; more && seen.size() < count;) {
    ASSIGN_OR_RETURN(auto listings, registry.List(name, after, step));
    more = listings.size() == step;
    for (v1::ModelListing& listing : listings) {
      after = {listing.name(), static_cast<int64_t>(listing.version())};
      if (caller.Sees(after.name)) seen.push_back(std::move(listing));
    }
  }
  return seen;
}

// The deletion stands even if this fails, and the next save of the counts tries again.
absl::Status FreeTrafficOfDeleted(Backend& backend) {
  backend.traffic.ForgetDeleted().IgnoreError();
  return absl::OkStatus();
}

}  // namespace

absl::Status GetModel(Backend& backend, Call& call, const v1::GetModelRequest& request,
                      v1::GetModelResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr version,
                   request.routing_key().empty()
                       ? ResolveStable(backend, call, request.model())
                       : Resolve(backend, call, request.model(), request.routing_key()));
  const size_t entries = version->model.schema.size() + 2 * version->model.classes.size();
  RETURN_IF_ERROR(call.Claim(EffortOfEntries(entries)));
  Describe(backend.registry, *version, response->mutable_model());
  *response->mutable_model()->mutable_also_wanted() = AlsoWanted(backend, *version);
  Withhold(*call.caller, *response->mutable_model());
  return absl::OkStatus();
}

absl::Status ListCoefficients(Backend& backend, Call& call,
                              const v1::ListCoefficientsRequest& request,
                              v1::ListCoefficientsResponse* response) {
  ASSIGN_OR_RETURN(const VersionPage page, VersionPage::Open(backend, call, request));
  CoefficientQuery query{
      .first = page.first, .count = page.size, .largest_first = request.largest_first()};
  if (request.has_confidence_level()) query.confidence_level = request.confidence_level();
  const size_t total = CoefficientCount(page.model());
  RETURN_IF_ERROR(page.Claim(call, total));
  if (query.largest_first) {
    RETURN_IF_ERROR(call.Claim({.seconds = 2e-8 * static_cast<double>(total), .bytes = 4 * total}));
  }
  ASSIGN_OR_RETURN(const std::vector<Coefficient> rows, ListCoefficients(page.model(), query));
  page.Fill(total, response, [&](size_t position) {
    v1::Coefficient* entry = response->add_coefficients();
    FieldCopy::Encode(rows[position - page.first], entry);
    return entry;
  });
  return absl::OkStatus();
}

absl::Status ListModels(Backend& backend, Call& call, const v1::ListModelsRequest& request,
                        v1::ListModelsResponse* response) {
  const std::string& name = request.name();
  if (!name.empty()) RETURN_IF_ERROR(CheckModelName(name));
  ASSIGN_OR_RETURN(const PageToken token, name.empty()
                                              ? PageToken::Parse(request.page_token())
                                              : PageToken::Parse(request.page_token(), name));
  const size_t count = PageSize(request.page_size(), kMostListings);
  // One more than the page holds tells whether another follows.
  ASSIGN_OR_RETURN(auto listings, ListInScope(backend.registry, *call.caller, name,
                                              {token.name, token.version}, count + 1));
  std::set<VersionId> with_traffic;
  if (SeesRows(call.caller->role)) {
    ASSIGN_OR_RETURN(with_traffic, backend.traffic.Versions());
  }
  size_t taken = 0;
  for (size_t bytes = 0; taken < std::min(count, listings.size()) && bytes < kReplyBytes; ++taken) {
    const VersionId id{listings[taken].name(), static_cast<int64_t>(listings[taken].version())};
    if (with_traffic.contains(id)) SummarizeTraffic(backend, id, listings[taken]);
    Withhold(call.caller->role, listings[taken]);
    bytes += listings[taken].ByteSizeLong() + kEntryFraming;
    *response->add_models() = std::move(listings[taken]);
  }
  if (taken < listings.size()) {
    const v1::ModelListing& last = *response->models().rbegin();
    response->set_next_page_token(
        PageToken{last.name(), static_cast<int64_t>(last.version())}.ToString());
  }
  return absl::OkStatus();
}

absl::Status DeleteModel(Backend& backend, Call& call, const v1::DeleteModelRequest& request,
                         v1::DeleteModelResponse* response) {
  ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request.model()));
  call.subject = {ref.name, ref.version};
  ASSIGN_OR_RETURN(const Author author, AuthorOf(call, request.reason()));
  response->set_name(ref.name);
  if (request.all_versions() && request.model() == ref.name) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> numbers,
                     backend.registry.DeleteAll(ref.name, author));
    Fill(numbers, response->mutable_versions());
    return FreeTrafficOfDeleted(backend);
  }
  if (request.all_versions() || ref.version == 0) {
    return InvalidArgument(
        "say what to delete: one version by its number, as in {0}@3, or all versions of {0}",
        ref.name);
  }
  response->add_versions(ref.version);
  if (!ref.digest.empty()) RETURN_IF_ERROR(Resolve(backend, call, request.model()).status());
  RETURN_IF_ERROR(backend.registry.Delete({ref.name, ref.version}, request.force(), author));
  return FreeTrafficOfDeleted(backend);
}

absl::Status PruneModel(Backend& backend, Call& call, const v1::PruneModelRequest& request,
                        v1::PruneModelResponse* response) {
  RETURN_IF_ERROR(CheckModelName(request.name()));
  if (!request.has_keep()) return InvalidArgument("say how many of the newest versions to keep");
  call.subject.name = request.name();
  ASSIGN_OR_RETURN(const Author author, AuthorOf(call, request.reason()));
  ASSIGN_OR_RETURN(
      const Registry::Pruned pruned,
      backend.registry.Prune(request.name(), request.keep(), request.dry_run(), author));
  response->set_name(request.name());
  Fill(pruned.deleted, response->mutable_versions());
  Fill(pruned.needed, response->mutable_needed_versions());
  return FreeTrafficOfDeleted(backend);
}

}  // namespace linserve::server::handlers
