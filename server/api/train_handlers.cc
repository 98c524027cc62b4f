#include <optional>
#include <utility>

#include "core/model/roles.h"
#include "server/api/file_upload.h"
#include "server/api/handlers.h"
#include "server/api/logged.h"
#include "server/api/requests.h"
#include "server/api/training_call.h"
#include "server/codec/fingerprint.h"
#include "server/codec/table_builder.h"

namespace linserve::server::handlers {
namespace {

// A training whose rows are sent here.
class Training {
 public:
  Training(Backend& backend, Call& call)
      : call_(backend, call),
        backend_(backend),
        stream_call_(call),
        table_memory_(backend.memory, "the table"),
        table_([this, &call](size_t bytes) -> absl::Status {
          RETURN_IF_ERROR(table_memory_.Resize(bytes));
          return bytes <= kLargestSmallRequest ? absl::OkStatus()
                                               : call.CheckShareOf(backend_.memory);
        }) {}

  // Checks all that needs no data, and then takes the request's own.
  absl::Status Start(const v1::TrainRequest& request) {
    RETURN_IF_ERROR(call_.Start(request));
    RETURN_IF_ERROR(call_.CheckRoom());
    column_order_ = ToVector(request.column_order());
    return request.has_logged() ? TakeLogged(request) : Take(request);
  }

  template <typename Request>
  absl::Status Take(const Request& request) {
    ASSIGN_OR_RETURN(Table chunk, DecodeData(request, backend_.limits, table_.rows(), nullptr,
                                             stream_call_.lent));
    // The first rows settle the order of the columns.
    if (request.has_rows() && table_.rows() == 0 && chunk.rows() > 0) {
      unordered_ = column_order_.empty();
      if (!unordered_) {
        ASSIGN_OR_RETURN(chunk, InColumnOrder(chunk, column_order_));
      }
    }
    RETURN_IF_ERROR(stream_call_.lent.empty() ? Append(chunk) : table_.Borrow(chunk));
    return call_.TakeWordVectors(request.word_vectors());
  }

  // Takes the file that begins in `start`, and the rest of the stream. Its header settles the spec.
  absl::Status TakeFile(const v1::TrainRequest& start, Stream& stream) {
    RETURN_IF_ERROR(CheckModelName(start.name()));
    RETURN_IF_ERROR(call_.CheckRoom());
    v1::TrainRequest request = start;
    request.clear_file();
    VersionPtr like;
    if (!start.like().empty()) {
      ASSIGN_OR_RETURN(like, ResolveStable(backend_, stream_call_, start.like()));
      request.set_like(fmt::format("{}@{}", like->id.name, like->id.number));
      ASSIGN_OR_RETURN(*request.mutable_spec(), call_.GivenSpec(request));
      request.set_whole_spec(true);
    }
    stream_call_.subject = {start.name()};
    RETURN_IF_ERROR(call_.TakeWordVectors(start.word_vectors()));
    v1::TrainStreamRequest message;
    file_.emplace(backend_, stream_call_, start.file(),
                  [&]() -> absl::StatusOr<const v1::FilePart*> {
                    while (true) {
                      ASSIGN_OR_RETURN(const bool more, stream.Read(&message));
                      if (!more) return nullptr;
                      if (message.has_file()) return &message.file();
                      if (!message.has_word_vectors()) return NotAFilePart();
                      RETURN_IF_ERROR(call_.TakeWordVectors(message.word_vectors()));
                    }
                  });
    if (request.update().empty()) RETURN_IF_ERROR(file_->OpenForTraining(like.get(), request));
    RETURN_IF_ERROR(call_.Start(request));
    if (call_.update() != nullptr)
      RETURN_IF_ERROR(file_->OpenForModels({.targets = true, .update = true}, *call_.source()));
    return file_->ForEach([&](const FileUpload::Rows& rows) { return Append(rows.table); });
  }

  absl::Status Finish(std::function<void(const Progress&)> progress, v1::TrainResponse* response) {
    ASSIGN_OR_RETURN(const Table table, table_.Finish());
    const Spec& spec = call_.spec();
    absl::Status status =
        call_.Finish({[&] { return fingerprinter_.Of(table, spec.features.word_vectors.get()); },
                      backend_.pool, std::move(progress),
                      [&](const TrainContext& context) {
                        if (const UpdateSource* update = call_.update())
                          return Update(update->model, table, update->options, context);
                        absl::StatusOr<Model> model = linserve::Train(table, spec, context);
                        if (model.ok()) model->inputs_unordered = unordered_;
                        return model;
                      }},
                     response);
    if (status.ok()) EncodeWarnings(log_warnings_, response->mutable_model()->mutable_warnings());
    if (!file_) return status;
    file_->AddWarnings(response->mutable_model()->mutable_warnings());
    return file_->WithLines(status);
  }

 private:
  absl::Status Append(const Table& chunk) {
    RETURN_IF_ERROR(table_.Append(chunk));
    table_.ShowNumbers(fingerprinter_);
    return absl::OkStatus();
  }

  absl::Status TakeLogged(const v1::TrainRequest& request) {
    const Version* source = call_.source();
    if (source == nullptr) {
      return InvalidArgument("training on the log needs a version to train like, or to update");
    }
    ASSIGN_OR_RETURN(LoggedQuery query, QueryFor(stream_call_, request.logged(), {source}));
    const Spec& spec = call_.spec();
    for (const RoleColumn& column : RolesOf(spec)) {
      if (call_.update() == nullptr || column.role == ColumnRole::kWeight)
        query.needed.push_back(column.name);
    }
    query.leave_out_trained = true;
    if (call_.update() == nullptr) query.versions.clear();
    unordered_ = source->model.inputs_unordered;
    const auto add = [&](const Table& rows) -> absl::Status {
      ASSIGN_OR_RETURN(const Table typed, ForTraining(rows, source->model, spec, query.needed));
      return Append(typed);
    };
    ASSIGN_OR_RETURN(const v1::LoggedSpan span,
                     TakeLoggedRows(backend_, stream_call_, query, add, log_warnings_));
    call_.NoteLoggedRows(span);
    return call_.TakeWordVectors(request.word_vectors());
  }

  TrainingCall call_;
  Backend& backend_;
  Call& stream_call_;
  std::optional<FileUpload> file_;
  MemoryBudget::Reservation table_memory_;
  TableBuilder table_;
  Fingerprinter fingerprinter_;
  std::vector<std::string> column_order_;
  bool unordered_ = false;
  Warnings log_warnings_;
};

absl::Status ReceiveUpload(Stream& stream, Training& training) {
  v1::TrainStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more || !message.has_start()) {
    return InvalidArgument("a training stream must begin with a `start` message");
  }
  if (message.start().has_file()) return training.TakeFile(message.start(), stream);
  RETURN_IF_ERROR(training.Start(message.start()));
  const bool logged = message.start().has_logged();
  while (true) {
    ASSIGN_OR_RETURN(more, stream.Read(&message));
    if (!more) return absl::OkStatus();
    if (logged && !message.has_word_vectors()) {
      return InvalidArgument("a stream that names the log can send only word_vectors");
    }
    if (message.has_start() || message.part_case() == v1::TrainStreamRequest::PART_NOT_SET) {
      return InvalidArgument("after `start`, each message must hold table, rows or word_vectors");
    }
    RETURN_IF_ERROR(training.Take(message));
  }
}

}  // namespace

absl::Status Train(Backend& backend, Call& call, const v1::TrainRequest& request,
                   v1::TrainResponse* response) {
  Training training(backend, call);
  RETURN_IF_ERROR(training.Start(request));
  return training.Finish([](const Progress&) {}, response);
}

absl::Status TrainStream(Backend& backend, Call& call, Stream& stream) {
  v1::TrainStreamResponse event;
  {
    Training training(backend, call);
    RETURN_IF_ERROR(ReceiveUpload(stream, training));
    // To gRPC's reader, an upload that was cut off can look like one that ended, and the news of
    // the cancellation may come later. Only a stream that really ended can still be written to.
    event.mutable_progress()->set_stage(v1::STAGE_QUEUED);
    RETURN_IF_ERROR(stream.Write(event));
    RETURN_IF_ERROR(
        training.Finish(ProgressReporter<v1::TrainStreamResponse>(stream), event.mutable_result()));
  }
  return stream.Write(event);
}

}  // namespace linserve::server::handlers
