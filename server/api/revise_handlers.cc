#include <absl/time/clock.h>

#include "core/revise/combine.h"
#include "core/revise/edit.h"
#include "server/api/effects_file.h"
#include "server/api/file_upload.h"
#include "server/api/requests.h"
#include "server/api/review_handlers.h"
#include "server/api/training_call.h"
#include "server/codec/field_copy.h"
#include "server/codec/fingerprint.h"
#include "server/codec/repeated.h"
#include "server/codec/table_builder.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {

void CopyFields(FieldCopy copy, ChangedEffect& own) {
  LINSERVE_COPY(own.output, own.term, own.slots, own.before, own.after);
}

void CopyFields(FieldCopy copy, EditRecord& own) {
  LINSERVE_COPY(own.dropped_terms, own.changes, own.change_count, own.intercept_shifts, own.rows,
                own.metric, own.error_before, own.error_after);
}

namespace handlers {
namespace {

std::string NameOfVersion(const Version& version) {
  return fmt::format("{}@{}", version.id.name, version.id.number);
}

// To gRPC's reader, an upload that was cut off can look like one that ended. Only a stream that
// really ended can still be written to.
absl::Status CheckUploadEnded(Stream& stream) { return stream.Write(v1::EditStreamResponse()); }

// One edit, over the rows of any number of requests.
class Editing {
 public:
  Editing(Backend& backend, Call& call)
      : backend_(backend),
        call_(call),
        storing_(backend, call),
        model_memory_(backend.memory, "the model to edit"),
        table_memory_(backend.memory, "the table"),
        table_([this](size_t bytes) { return table_memory_.Resize(bytes); }) {}

  absl::Status Start(const v1::EditRequest& request) {
    constexpr size_t kBytesOfEffect = 1200;  // as a row, a name to find and a change
    ASSIGN_OR_RETURN(source_, ResolveStable(backend_, call_, request.model()));
    const Model& model = source_->model;
    v1::TrainRequest store;
    store.set_name(source_->id.name);
    store.set_no_promote(true);
    store.set_reason(request.reason());
    RETURN_IF_ERROR(storing_.StartRevision(store, source_->provenance));
    RETURN_IF_ERROR(storing_.CheckRoom());
    // A line has three points, and a wrong file may have some more.
    const size_t effects = model.coefficients.size() +
                           (2 * model.features.terms().size() + 100) * model.output_count();
    RETURN_IF_ERROR(model_memory_.Resize(
        2 * source_->memory->bytes() +
        (request.effects().empty() ? 0 : kBytesOfEffect * effects + (size_t{4} << 20))));
    ASSIGN_OR_RETURN(const EffectFile file, ReadEffectsFile(request.effects(), effects));
    ASSIGN_OR_RETURN(edit_, ModelEdit::Plan(model, file, ToVector(request.drop_terms())));
    record_.set_source(NameOfVersion(*source_));
    record_.set_author(call_.caller->name);
    record_.set_reason(request.reason());
    needed_ = model.schema;
    for (const std::string& target : model.spec.targets) AddNeeded(target, needed_);
    if (!model.spec.weight_column.empty()) AddNeeded(model.spec.weight_column, needed_);
    return absl::OkStatus();
  }

  absl::Status Take(const v1::EditRequest& request) {
    ASSIGN_OR_RETURN(const Table rows,
                     DecodeData(request, backend_.limits, table_.rows(), &needed_));
    return table_.Append(rows);
  }

  // Takes the whole stream.
  absl::Status TakeFile(Stream& stream, const v1::EditStreamRequest& first,
                        v1::EditResponse* response) {
    FileUpload file = FileOnStream(backend_, call_, stream, first);
    RETURN_IF_ERROR(file.OpenForModels({.targets = true, .sampling = true}, *source_));
    RETURN_IF_ERROR(
        file.ForEach([&](const FileUpload::Rows& rows) { return table_.Append(rows.table); }));
    file.AddWarnings(response->mutable_warnings());
    RETURN_IF_ERROR(CheckUploadEnded(stream));
    return file.WithLines(Finish(response));
  }

  absl::Status Finish(v1::EditResponse* response) {
    ASSIGN_OR_RETURN(const Table table, table_.Finish());
    Warnings warnings;
    const auto finish = [&](const TrainContext& context) -> absl::StatusOr<Model> {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Start has made it
      ModelEdit& edit = *edit_;
      ASSIGN_OR_RETURN(Model model, edit.Finish(table, context, warnings));
      FieldCopy::Encode(edit.record(), &record_);
      record_.set_data_fingerprint(Fingerprinter().Of(table));
      EncodeTime(absl::ToUnixMicros(absl::Now()), record_.mutable_create_time());
      storing_.provenance().edits.push_back(record_);
      return model;
    };
    v1::TrainResponse stored;
    RETURN_IF_ERROR(
        storing_.Finish({.data_fingerprint = [&] { return source_->provenance.data_fingerprint; },
                         .pool = backend_.pool,
                         .fit = finish},
                        &stored));
    response->mutable_model()->Swap(stored.mutable_model());
    response->set_default_version(stored.default_version());
    EncodeWarnings(warnings, response->mutable_warnings());
    return absl::OkStatus();
  }

 private:
  Backend& backend_;
  Call& call_;
  TrainingCall storing_;
  MemoryBudget::Reservation model_memory_;
  MemoryBudget::Reservation table_memory_;
  TableBuilder table_;
  VersionPtr source_;
  std::optional<ModelEdit> edit_;
  v1::Edit record_;
  Schema needed_;
};

}  // namespace

absl::Status Edit(Backend& backend, Call& call, const v1::EditRequest& request,
                  v1::EditResponse* response) {
  Editing editing(backend, call);
  RETURN_IF_ERROR(editing.Start(request));
  RETURN_IF_ERROR(editing.Take(request));
  return editing.Finish(response);
}

absl::Status EditStream(Backend& backend, Call& call, Stream& stream) {
  v1::EditStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more) return NoRows();
  const std::string model = message.request().model();
  Editing editing(backend, call);
  RETURN_IF_ERROR(editing.Start(message.request()));
  v1::EditStreamResponse reply;
  if (message.request().has_file()) {
    RETURN_IF_ERROR(editing.TakeFile(stream, message, reply.mutable_response()));
    return stream.Write(reply);
  }
  while (more) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    RETURN_IF_ERROR(editing.Take(message.request()));
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  RETURN_IF_ERROR(CheckUploadEnded(stream));
  RETURN_IF_ERROR(editing.Finish(reply.mutable_response()));
  return stream.Write(reply);
}

absl::Status Combine(Backend& backend, Call& call, const v1::CombineRequest& request,
                     v1::CombineResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr first, ResolveStable(backend, call, request.model()));
  ASSIGN_OR_RETURN(const VersionPtr second, ResolveStable(backend, call, request.other_model()));
  Provenance provenance{.combined_from = {NameOfVersion(*first), NameOfVersion(*second)}};
  for (const Version* factor : {first.get(), second.get()}) {
    for (const auto& tag : factor->provenance.tags) {
      if (tag.first.starts_with("linserve.")) provenance.tags.insert(tag);  // how to read rows
    }
  }
  v1::TrainRequest store;
  store.set_name(request.name());
  store.set_no_promote(request.no_promote());
  *store.mutable_aliases() = request.aliases();
  store.set_reason(request.reason());
  TrainingCall storing(backend, call);
  RETURN_IF_ERROR(storing.StartRevision(store, std::move(provenance)));
  RETURN_IF_ERROR(storing.CheckRoom());
  const auto combine = [&](const TrainContext& context) -> absl::StatusOr<Model> {
    RETURN_IF_ERROR(
        context.reserve_memory(16 * (first->memory->bytes() + second->memory->bytes())));
    return linserve::Combine(first->model, second->model,
                             request.target().empty() ? request.name() : request.target());
  };
  v1::TrainResponse stored;
  RETURN_IF_ERROR(storing.Finish(
      {.data_fingerprint = [] { return std::string(); }, .pool = backend.pool, .fit = combine},
      &stored));
  response->mutable_model()->Swap(stored.mutable_model());
  response->set_default_version(stored.default_version());
  *response->mutable_protected_aliases() = stored.protected_aliases();
  return absl::OkStatus();
}

}  // namespace handlers
}  // namespace linserve::server
