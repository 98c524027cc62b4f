#include "server/registry/version.h"

#include <optional>
#include <utility>

#include "core/drift/counter.h"
#include "core/model/contributions.h"

namespace linserve::server {
namespace {

// libpq's buffer, which may be twice too large, its result and the string.
constexpr size_t kCopiesInReading = 4;

}  // namespace

absl::StatusOr<std::shared_ptr<Version>> MakeVersion(VersionId id, StoredModel stored,
                                                     std::string_view file,
                                                     MemoryBudget::Reservation& memory) {
  // The layout of drift holds the same lists of columns as the explainer's sums.
  const size_t kept = 2 * Explainer::KeptBytes(stored.model) +
                      DriftLayout::kBytesOfAnInput * stored.model.schema.size();
  RETURN_IF_ERROR(memory.Resize(memory.bytes() + kept, /*wait=*/false));
  // Only an update needs the curvature, and reads the file again.
  const std::optional<Curvature> unkept = std::exchange(stored.model.curvature, std::nullopt);
  const size_t loaded =
      LoadedModelBytes(file) - (unkept ? sizeof(double) * unkept->blocks.size() : 0);
  const size_t dense_features = stored.model.features.RowEntries();
  return std::make_shared<Version>(Version{.id = std::move(id),
                                           .model = std::move(stored.model),
                                           .provenance = std::move(stored.provenance),
                                           .bytes = file.size(),
                                           .digest = ModelFileDigest(file),
                                           .dense_features = dense_features,
                                           .memory = memory.Split(loaded + kept)});
}

absl::StatusOr<std::string> ReadVersion(Transaction& transaction, const VersionId& id,
                                        MemoryBudget::Reservation& memory) {
  Catalog catalog(transaction);
  ASSIGN_OR_RETURN(const size_t bytes, catalog.FileBytes(id));
  RETURN_IF_ERROR(memory.Resize(kCopiesInReading * bytes, /*wait=*/false));
  return catalog.File(id);
}

absl::StatusOr<VersionPtr> DecodeVersion(const VersionId& id, std::string_view file,
                                         MemoryBudget::Reservation& memory) {
  RETURN_IF_ERROR(memory.Resize(ModelCodingBytes(file), /*wait=*/false));
  const std::string subject = fmt::format("the stored model {}@{}", id.name, id.number);
  ASSIGN_OR_RETURN(StoredModel stored, DecodeModelFile(file, subject));
  return MakeVersion(id, std::move(stored), file, memory);
}

std::string_view UnloadableReason(const absl::Status& status) {
  if (absl::IsFailedPrecondition(status)) return "newer";
  if (absl::IsDataLoss(status) || absl::IsNotFound(status)) return "damaged";
  return absl::IsResourceExhausted(status) ? "memory" : "";
}

}  // namespace linserve::server
