#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "server/api/disclosure.h"
#include "server/api/paging.h"
#include "server/api/requests.h"

namespace linserve::server {

// The page that a request asks for, of a table about one version. Later pages come from the version
// of the first.
struct VersionPage {
  template <typename Request>
  static absl::StatusOr<VersionPage> Open(Backend& backend, Call& call, const Request& request) {
    constexpr size_t kMostRows = 100'000;  // about what fits a reply
    ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request.model()));
    ASSIGN_OR_RETURN(const PageToken token, PageToken::Parse(request.page_token(), ref.name));
    const std::string model = token.version == 0 || ref.version != 0
                                  ? request.model()
                                  : fmt::format("{}@{}", ref.name, token.version);
    ASSIGN_OR_RETURN(const VersionPtr version, ResolveStable(backend, call, model));
    std::shared_ptr<const Model> shown(version, &version->model);
    if (!SeesRows(call.caller->role) && NamesCells(*shown)) {
      RETURN_IF_ERROR(call.Claim({.bytes = version->memory->bytes()}));
      shown = std::make_shared<const Model>(WithRoundedCells(*shown));
    }
    return VersionPage{.version = version,
                       .shown = shown,
                       .first = static_cast<size_t>(token.position),
                       .size = PageSize(request.page_size(), kMostRows)};
  }

  const Model& model() const { return *shown; }

  // Claims the time and memory of this page of a table with `total` rows.
  absl::Status Claim(Call& call, size_t total) const {
    return call.Claim(EffortOfEntries(std::min(size, total)));
  }

  // Calls add(position), which returns the entry that it made or its bytes, for as many rows as fit
  // a reply.
  template <typename Response, typename Add>
  void Fill(size_t total, Response* response, const Add& add) const {
    size_t next = first;
    size_t bytes = std::min(response->ByteSizeLong(), kReplyBytes - 1);
    while (next < total && next - first < size && bytes < kReplyBytes)
      bytes += BytesOf(add(next++)) + kEntryFraming;
    response->set_name(version->id.name);
    response->set_version(version->id.number);
    if (next >= total) return;
    response->set_next_page_token(
        PageToken{version->id.name, version->id.number, static_cast<int64_t>(next)}.ToString());
  }

  static size_t BytesOf(const Message* entry) { return entry->ByteSizeLong(); }
  static size_t BytesOf(size_t bytes) { return bytes; }

  VersionPtr version;
  std::shared_ptr<const Model> shown;  // its model, as the caller may see it
  size_t first = 0;
  size_t size = 0;
};

}  // namespace linserve::server
