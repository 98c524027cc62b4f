#include <algorithm>
#include <utility>

#include "server/api/handlers.h"
#include "server/api/requests.h"
#include "server/codec/known_fields.h"
#include "server/codec/model_file.h"
#include "server/codec/model_json.h"

namespace linserve::server::handlers {
namespace {

constexpr size_t kExportPieceBytes = size_t{1} << 20;
// Memory at the peak, in sizes of the model's file. An upload doubles as it grows.
// JSON spells a number of 4 or 8 bytes with about 20.
constexpr size_t kBinaryExportCopies = 3;
constexpr size_t kJsonExportCopies = 12;
constexpr size_t kUploadCopies = 2;

// Reads the rest of an import, whose first message is in `message`.
absl::StatusOr<StoredModel> ReceiveModel(Stream& stream, v1::ImportModelRequest& message,
                                         const Limits& limits, MemoryBudget::Reservation& memory) {
  std::string file;
  for (bool more = true; more;) {
    const size_t bytes = file.size() + message.data().size();
    if (bytes > kLargestModelFile) {
      return ResourceExhausted("the file is larger than a model's {} bytes", kLargestModelFile);
    }
    RETURN_IF_ERROR(memory.Resize(kUploadCopies * bytes));
    file += message.data();
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  RETURN_IF_ERROR(memory.Resize(ImportBytes(file)));
  if (file.starts_with('\x80')) {
    return InvalidArgument(
        "the imported file is a Python pickle; load it, and pass it to the Python package's "
        "import_sklearn");
  }
  return DecodeImport(file, "the imported file", limits);
}

}  // namespace

absl::Status ExportModel(Backend& backend, Call& call, Stream& stream) {
  v1::ExportModelRequest request;
  RETURN_IF_ERROR(stream.Read(&request).status());
  RETURN_IF_ERROR(CheckKnownFields(request, "the request"));
  ASSIGN_OR_RETURN(const VersionPtr version, ResolveStable(backend, call, request.model()));
  const bool json = request.format() == v1::EXPORT_FORMAT_JSON;
  MemoryBudget::Reservation memory(backend.memory, "the export");
  RETURN_IF_ERROR(memory.Resize((json ? kJsonExportCopies : kBinaryExportCopies) * version->bytes));
  ASSIGN_OR_RETURN(const std::string file,
                   json ? EncodeModelJson(version->model, version->provenance)
                        : backend.registry.ReadFile(version->id));
  memory.Resize(std::min(memory.bytes(), file.size())).IgnoreError();
  v1::ExportModelResponse piece;
  piece.set_name(version->id.name);
  piece.set_version(version->id.number);
  for (size_t first = 0; first < file.size(); first += kExportPieceBytes) {
    piece.set_data(file.substr(first, kExportPieceBytes));
    RETURN_IF_ERROR(stream.Write(piece));
  }
  return absl::OkStatus();
}

absl::Status ImportModel(Backend& backend, Call& call, Stream& stream) {
  v1::ImportModelRequest message;
  RETURN_IF_ERROR(stream.Read(&message).status());
  ASSIGN_OR_RETURN(
      Publication publication,
      PlanPublication(message.name(), ToVector(message.aliases()), message.no_promote()));
  publication.cause = MoveCause::kImport;
  ASSIGN_OR_RETURN(publication.author, AuthorOf(call, message.reason()));
  call.subject.name = publication.name;
  RETURN_IF_ERROR(backend.registry.CheckReachable());
  MemoryBudget::Reservation memory(backend.memory, "the import");
  ASSIGN_OR_RETURN(StoredModel stored, ReceiveModel(stream, message, backend.limits.model, memory));
  RETURN_IF_ERROR(call.CheckCancelled());
  // The registry reserves the model's memory from here on.
  RETURN_IF_ERROR(memory.Resize(0));
  ASSIGN_OR_RETURN(const VersionPtr version, backend.registry.Add(std::move(stored), publication));
  call.subject = version->id;
  v1::ImportModelResponse response;
  Describe(backend.registry, *version, response.mutable_model());
  Fill(WarnOfProtected(backend.registry, publication, response.mutable_model()),
       response.mutable_protected_aliases());
  response.set_default_version(DefaultVersion(backend.registry, publication.name));
  return stream.Write(response);
}

}  // namespace linserve::server::handlers
