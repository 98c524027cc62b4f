#include "server/api/training_call.h"

#include <future>
#include <utility>

#include <absl/time/clock.h>

#include "server/api/requests.h"
#include "server/api/serving_guard.h"
#include "server/api/spec_like.h"
#include "server/codec/spec_codec.h"
#include "server/codec/steady_text.h"
#include "server/codec/warning_codec.h"
#include "server/live/logged_rows.h"

namespace linserve::server {
namespace {

constexpr size_t kLongestRequestId = 256;
constexpr size_t kMostTagBytes = size_t{64} << 10;

absl::Status CheckNotes(const v1::TrainRequest& request) {
  if (request.request_id().size() > kLongestRequestId) {
    return InvalidArgument("request_id may have {} bytes, not {}", kLongestRequestId,
                           request.request_id().size());
  }
  size_t bytes = 0;
  for (const auto& tag : request.tags()) bytes += tag.first.size() + tag.second.size();
  if (bytes <= kMostTagBytes) return absl::OkStatus();
  return InvalidArgument("tags may have {} bytes in all, not {}", kMostTagBytes, bytes);
}

}  // namespace

TrainingCall::TrainingCall(Backend& backend, Call& call)
    : backend_(backend), call_(call), vector_memory_(backend.memory, "the table of word vectors") {}

absl::Status TrainingCall::Start(const v1::TrainRequest& request) {
  return Plan(request,
              [&] { return request.update().empty() ? StartFit(request) : StartUpdate(request); });
}

absl::Status TrainingCall::StartRevision(const v1::TrainRequest& request, Provenance provenance) {
  provenance_ = std::move(provenance);
  return Plan(request, absl::OkStatus);
}

absl::Status TrainingCall::Plan(const v1::TrainRequest& request,
                                absl::FunctionRef<absl::Status()> start) {
  ASSIGN_OR_RETURN(publication_, PlanPublication(request.name(), ToVector(request.aliases()),
                                                 request.no_promote()));
  digest_.AddArray(request.name());
  RETURN_IF_ERROR(start());
  call_.subject = {request.name()};
  RETURN_IF_ERROR(CheckNotes(request));
  ASSIGN_OR_RETURN(publication_.author, AuthorOf(call_, request.reason()));
  publication_.request.id = request.request_id();
  if (!call_.caller->SeesAll()) publication_.request.only_of_model = request.name();
  for (const auto& tag : request.tags()) provenance_.tags[tag.first] = tag.second;
  return backend_.registry.CheckReachable();
}

absl::Status TrainingCall::StartFit(const v1::TrainRequest& request) {
  if (request.forget() != 0) {
    return InvalidArgument("only an update can forget; name the version to update");
  }
  ASSIGN_OR_RETURN(const v1::Spec given, GivenSpec(request));
  call_.subject = {request.name()};
  ASSIGN_OR_RETURN(spec_, DecodeSpec(given));
  if (!word_vectors_->words.empty()) spec_.features.word_vectors = word_vectors_;
  provenance_.given_spec = given;
  std::string spec_bytes;
  AppendSteadyBytes(given, &spec_bytes);
  digest_.AddArray(spec_bytes);
  return CheckSpec(spec_);
}

absl::Status TrainingCall::StartUpdate(const v1::TrainRequest& request) {
  ASSIGN_OR_RETURN(update_, UpdateSource::Open(backend_, call_, request));
  spec_ = update_->model.spec;
  provenance_ = update_->Inheritance();
  // Without the number, since an alias has moved by the time of a retry.
  digest_.AddArray(fmt::format("update {} {}", update_->version->id.name, request.forget()));
  return absl::OkStatus();
}

void TrainingCall::NoteLoggedRows(const v1::LoggedSpan& span) {
  AddSpan(span, provenance_.trained_on_log);
}

absl::StatusOr<v1::Spec> TrainingCall::GivenSpec(const v1::TrainRequest& request) {
  if (request.like().empty()) return request.spec();
  ASSIGN_OR_RETURN(like_, ResolveStable(backend_, call_, request.like()));
  provenance_.like = fmt::format("{}@{}", like_->id.name, like_->id.number);
  const std::optional<v1::Spec>& earlier = like_->provenance.given_spec;
  if (request.whole_spec()) return WithoutRepeats(earlier.value_or(v1::Spec()), request.spec());
  if (!earlier) {
    return absl::FailedPreconditionError(fmt::format(
        "{} does not record the spec that it was asked for, because an earlier release or another "
        "library fitted it; train once with the options themselves",
        provenance_.like));
  }
  return WithChanges(*earlier, request.spec());
}

absl::Status TrainingCall::CheckRoom() {
  RETURN_IF_ERROR(call_.CountAsLong());
  return backend_.pool.CheckRoom(call_.caller->name);
}

absl::Status TrainingCall::TakeWordVectors(const v1::WordVectorChunk& chunk) {
  RETURN_IF_ERROR(AppendWordVectors(chunk, word_vectors_.get()));
  if (chunk.words().empty()) return absl::OkStatus();
  spec_.features.word_vectors = word_vectors_;
  if (word_vectors_->values.size() * sizeof(float) > kLargestModelFile) {
    return ResourceExhausted("the word vectors take more than the {} bytes that a version may",
                             kLargestModelFile);
  }
  vector_bytes_ += chunk.SpaceUsedLong();
  return vector_memory_.Resize(vector_bytes_);
}

absl::Status TrainingCall::Finish(const Fitting& fitting, v1::TrainResponse* response) {
  std::future<std::string> fingerprint = std::async(std::launch::async, fitting.data_fingerprint);
  const auto await_digest = [&] {
    if (!fingerprint.valid()) return;
    provenance_.data_fingerprint = fingerprint.get();
    digest_.AddArray(provenance_.data_fingerprint);
    publication_.request.digest = digest_.FinishHex();
  };
  VersionPtr version;
  // Without its digest, only a request whose id is new passes. So only a retry waits for it.
  if (!backend_.registry.FindMadeBy(publication_.request).ok()) {
    await_digest();
    ASSIGN_OR_RETURN(version, backend_.registry.FindMadeBy(publication_.request));
  }
  const auto hold = [&](const Model& model) {
    return HoldAliases(backend_.registry, publication_, model, source() != nullptr);
  };
  HeldAliases held;
  if (version) {
    held = hold(version->model);
  } else {
    if (update_) {
      if (!word_vectors_->words.empty()) return InvalidArgument("an update takes no word vectors");
      await_digest();
      if (provenance_.data_fingerprint == source()->provenance.data_fingerprint) {
        return absl::FailedPreconditionError(
            fmt::format("{} has just learned these rows, and they would count twice",
                        provenance_.updated_from));
      }
    }
    // It ends with the size that the model needs while it is encoded.
    MemoryBudget::Reservation memory(backend_.memory, "the fit");
    ASSIGN_OR_RETURN(Model model, Fit(fitting, memory));
    await_digest();
    RETURN_IF_ERROR(call_.CheckCancelled());
    held = hold(model);
    for (const std::string& alias : held.aliases) std::erase(publication_.aliases, alias);
    provenance_.create_micros = absl::ToUnixMicros(absl::Now());
    ASSIGN_OR_RETURN(version, backend_.registry.Add({std::move(model), provenance_}, publication_));
  }
  call_.subject = version->id;
  Describe(backend_.registry, *version, response->mutable_model());
  response->set_default_version(DefaultVersion(backend_.registry, version->id.name));
  Fill(WarnOfProtected(backend_.registry, publication_, response->mutable_model()),
       response->mutable_protected_aliases());
  Fill(held.aliases, response->mutable_held_aliases());
  if (!held.aliases.empty()) {
    EncodeWarnings({held.warning}, response->mutable_model()->mutable_warnings());
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> TrainingCall::Fit(const Fitting& fitting, MemoryBudget::Reservation& memory) {
  const auto cancelled = [this] { return call_.Cancelled(); };
  const auto look = [&] {
    fitting.pool.GiveWay();
    return cancelled();
  };
  // The allocator rounds sizes up and keeps freed pages for a while. A search for terms was
  // measured to hold up to a quarter more than it had allocated.
  const auto reserve = [&](size_t bytes) { return memory.Resize(bytes + bytes / 4); };
  const TrainContext context{.cancelled = look,
                             .progress = fitting.progress,
                             .reserve_memory = reserve,
                             .limits = backend_.limits.model};
  absl::StatusOr<Model> model;
  RETURN_IF_ERROR(fitting.pool.Run(call_.caller->name, cancelled, [&] {
    const absl::Time start = absl::Now();
    model = fitting.fit(context);
    call_.caller->usage->training_seconds += absl::ToDoubleSeconds(absl::Now() - start);
  }));
  return model;
}

}  // namespace linserve::server
