#include <optional>
#include <thread>

#include "server/api/file_upload.h"
#include "server/api/log_handlers.h"
#include "server/api/requests.h"
#include "server/live/labels.h"

namespace linserve::server::handlers {
namespace {

// The labels of one call. None is stored before all have been checked.
class Labelling {
 public:
  Labelling(Backend& backend, Call& call)
      : backend_(backend), call_(call), memory_(backend.memory, "the labels") {}

  absl::Status Start(const v1::LabelRequest& request) {
    ASSIGN_OR_RETURN(version_, ResolveStable(backend_, call_, request.model()));
    RETURN_IF_ERROR(backend_.registry.store().Read([&](Transaction& transaction) -> absl::Status {
      PredictionLog log(transaction, version_->id.name);
      ASSIGN_OR_RETURN(const LogState state, RequireLog(log));
      id_column_ = state.id_column;
      return absl::OkStatus();
    }));
    labels_.emplace(version_->model, id_column_);
    return absl::OkStatus();
  }

  absl::Status Take(const v1::LabelRequest& request) {
    Schema needed = {{id_column_}};
    for (const std::string& target : version_->model.spec.targets) needed.push_back({target});
    ASSIGN_OR_RETURN(const Table table, DecodeData(request, backend_.limits, rows_, &needed));
    return Add(table);
  }

  // Takes the whole stream, and adds the file's warnings to the response.
  absl::Status TakeFile(Stream& stream, const v1::LabelStreamRequest& first,
                        v1::LabelResponse* response) {
    FileUpload file = FileOnStream(backend_, call_, stream, first);
    RETURN_IF_ERROR(file.OpenForModels({.targets = true, .only_input = id_column_}, *version_));
    RETURN_IF_ERROR(file.ForEach([&](const FileUpload::Rows& rows) { return Add(rows.table); }));
    file.AddWarnings(response->mutable_warnings());
    return absl::OkStatus();
  }

  absl::Status Finish(v1::LabelResponse* response) {
    if (rows_ == 0) return NoRows();
    RETURN_IF_ERROR(call_.CheckCancelled());
    call_.EndTurn();
    Store& store = backend_.registry.store();
    backend_.recorder.Flush().IgnoreError();
    RETURN_IF_ERROR(labels_->Join(store, version_->id.name));
    // Another replica may have predicted some of the rows a moment ago.
    if (store.shared() && !labels_->all_found()) {
      std::this_thread::sleep_for(3 * Recorder::kPause);
      RETURN_IF_ERROR(labels_->Join(store, version_->id.name));
    }
    labels_->Report(*response);
    return absl::OkStatus();
  }

 private:
  absl::Status Add(const Table& table) {
    constexpr size_t kRowsInAStep = 16'384;
    for (size_t first = 0; first < table.rows(); first += kRowsInAStep) {
      RETURN_IF_ERROR(
          labels_->Add(table.Slice(first, std::min(kRowsInAStep, table.rows() - first))));
      RETURN_IF_ERROR(memory_.Resize(labels_->bytes()));
    }
    rows_ += table.rows();
    return absl::OkStatus();
  }

  Backend& backend_;
  Call& call_;
  MemoryBudget::Reservation memory_;
  VersionPtr version_;
  std::string id_column_;
  std::optional<Labels> labels_;
  size_t rows_ = 0;
};

}  // namespace

absl::Status Label(Backend& backend, Call& call, const v1::LabelRequest& request,
                   v1::LabelResponse* response) {
  Labelling labelling(backend, call);
  RETURN_IF_ERROR(labelling.Start(request));
  RETURN_IF_ERROR(labelling.Take(request));
  return labelling.Finish(response);
}

absl::Status LabelStream(Backend& backend, Call& call, Stream& stream) {
  v1::LabelStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more) return NoRows();
  const std::string model = message.request().model();
  Labelling labelling(backend, call);
  RETURN_IF_ERROR(labelling.Start(message.request()));
  v1::LabelStreamResponse reply;
  if (message.request().has_file()) {
    RETURN_IF_ERROR(labelling.TakeFile(stream, message, reply.mutable_response()));
    more = false;
  }
  while (more) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    RETURN_IF_ERROR(labelling.Take(message.request()));
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  // An upload that was cut off can look like one that ended, but it cannot be written to.
  RETURN_IF_ERROR(stream.Write(v1::LabelStreamResponse()));
  RETURN_IF_ERROR(labelling.Finish(reply.mutable_response()));
  return stream.Write(reply);
}

}  // namespace linserve::server::handlers
