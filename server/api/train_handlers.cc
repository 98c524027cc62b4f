#include <malloc.h>

#include <chrono>
#include <memory>
#include <utility>

#include <absl/time/clock.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "core/train/train.h"
#include "server/api/handlers.h"
#include "server/api/requests.h"
#include "server/codec/fingerprint.h"
#include "server/codec/sha256.h"
#include "server/codec/spec_codec.h"
#include "server/codec/table_builder.h"

namespace linserve::server::handlers {
namespace {

constexpr size_t kLongestRequestId = 256;
constexpr size_t kMostTagBytes = size_t{64} << 10;
constexpr std::chrono::milliseconds kProgressInterval(100);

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

// Equal specs give equal bytes, whatever the order of their maps' entries.
std::string SpecBytes(const v1::Spec& spec) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    spec.SerializeToCodedStream(&stream);
  }
  return bytes;
}

// Without this, the allocator keeps much of a finished training's memory for itself.
struct TrimHeapOnExit {
  ~TrimHeapOnExit() { malloc_trim(0); }
};

// One training call, from its first message to the stored version.
class Training {
 public:
  Training(Backend& backend, Call& call)
      : backend_(backend),
        call_(call),
        table_memory_(backend.memory, "the table"),
        vector_memory_(backend.memory, "the table of word vectors"),
        fit_memory_(backend.memory, "the fit"),
        table_([this](size_t bytes) { return table_memory_.Resize(bytes); }) {}

  // Checks all that needs no data, and then takes the request's own.
  absl::Status Start(const v1::TrainRequest& request) {
    ASSIGN_OR_RETURN(publication_, PlanPublication(request.name(), ToVector(request.aliases()),
                                                   request.no_promote()));
    call_.subject.name = request.name();
    RETURN_IF_ERROR(CheckNotes(request));
    ASSIGN_OR_RETURN(spec_, DecodeSpec(request.spec()));
    RETURN_IF_ERROR(CheckSpec(spec_));
    RETURN_IF_ERROR(backend_.pool.CheckRoom());
    RETURN_IF_ERROR(backend_.registry.CheckReachable());
    publication_.request.id = request.request_id();
    provenance_.tags.insert(request.tags().begin(), request.tags().end());
    digest_.AddArray(request.name());
    digest_.AddArray(SpecBytes(request.spec()));
    return Take(request);
  }

  template <typename Request>
  absl::Status Take(const Request& request) {
    ASSIGN_OR_RETURN(const Table chunk, DecodeData(request, backend_.limits, table_.rows()));
    RETURN_IF_ERROR(table_.Append(chunk));
    RETURN_IF_ERROR(AppendWordVectors(request.word_vectors(), &word_vectors_));
    vector_bytes_ += request.word_vectors().SpaceUsedLong();
    return word_vectors_.words.empty() ? absl::OkStatus() : vector_memory_.Resize(vector_bytes_);
  }

  absl::Status Finish(std::function<void(const Progress&)> progress, v1::TrainResponse* response) {
    ASSIGN_OR_RETURN(const Table table, table_.Finish());
    if (!word_vectors_.words.empty()) {
      spec_.features.word_vectors = std::make_shared<const WordVectors>(std::move(word_vectors_));
    }
    provenance_.data_fingerprint = Fingerprint(table, spec_.features.word_vectors.get());
    digest_.AddArray(provenance_.data_fingerprint);
    publication_.request.digest = digest_.FinishHex();

    ASSIGN_OR_RETURN(VersionPtr version, backend_.registry.FindMadeBy(publication_.request));
    if (!version) {
      ASSIGN_OR_RETURN(Model model, Fit(table, std::move(progress)));
      RETURN_IF_ERROR(call_.CheckCancelled());
      provenance_.create_micros = absl::ToUnixMicros(absl::Now());
      ASSIGN_OR_RETURN(version,
                       backend_.registry.Add({std::move(model), provenance_}, publication_));
    }
    call_.subject = version->id;
    Describe(backend_.registry, *version, response->mutable_model());
    response->set_default_version(DefaultVersion(backend_.registry, version->id.name));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Model> Fit(const Table& table, std::function<void(const Progress&)> progress) {
    const TrainContext context{
        .cancelled = [this] { return call_.Cancelled(); },
        .progress = std::move(progress),
        .reserve_memory = [this](size_t bytes) { return fit_memory_.Resize(bytes); },
        .limits = backend_.limits.model};
    absl::StatusOr<Model> model;
    RETURN_IF_ERROR(backend_.pool.Run(context.cancelled,
                                      [&] { model = linserve::Train(table, spec_, context); }));
    return model;
  }

  TrimHeapOnExit trim_heap_;  // first, so that it runs after the rest is freed
  Backend& backend_;
  Call& call_;
  MemoryBudget::Reservation table_memory_;
  MemoryBudget::Reservation vector_memory_;
  MemoryBudget::Reservation fit_memory_;
  TableBuilder table_;
  WordVectors word_vectors_;
  size_t vector_bytes_ = 0;
  Spec spec_;
  Publication publication_;
  Provenance provenance_;
  Sha256 digest_;
};

// Passes on each change of stage, and otherwise a few reports a second.
class ProgressReporter {
 public:
  explicit ProgressReporter(Stream& stream) : stream_(&stream) {}

  void operator()(const Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (progress.stage == stage_ && now < next_) return;
    stage_ = progress.stage;
    next_ = now + kProgressInterval;
    v1::TrainStreamResponse event;
    event.mutable_progress()->set_stage(static_cast<v1::Stage>(progress.stage));
    event.mutable_progress()->set_step(progress.step);
    event.mutable_progress()->set_fraction(progress.fraction);
    stream_->Offer(event);
  }

 private:
  Stream* stream_;
  Stage stage_ = Stage::kPreparing;
  std::chrono::steady_clock::time_point next_;
};

absl::Status ReceiveUpload(Stream& stream, Training& training) {
  v1::TrainStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more || !message.has_start()) {
    return InvalidArgument("a training stream must begin with a `start` message");
  }
  RETURN_IF_ERROR(training.Start(message.start()));
  while (true) {
    ASSIGN_OR_RETURN(more, stream.Read(&message));
    if (!more) return absl::OkStatus();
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
    RETURN_IF_ERROR(training.Finish(ProgressReporter(stream), event.mutable_result()));
  }
  return stream.Write(event);
}

}  // namespace linserve::server::handlers
