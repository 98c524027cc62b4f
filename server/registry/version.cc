#include "server/registry/version.h"

#include <utility>

#include "server/codec/model_file.h"

namespace linserve::server {

absl::StatusOr<VersionPtr> DecodeVersion(const VersionId& id, std::string_view file) {
  const std::string subject = fmt::format("the stored model {}@{}", id.name, id.number);
  ASSIGN_OR_RETURN(StoredModel stored, DecodeModelFile(file, subject));
  return std::make_shared<const Version>(
      Version{id, std::move(stored.model), std::move(stored.provenance), file.size()});
}

}  // namespace linserve::server
