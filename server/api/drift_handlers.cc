#include "server/api/drift_handlers.h"

#include <algorithm>
#include <string>

#include "core/drift/counter.h"
#include "server/api/disclosure.h"
#include "server/api/file_upload.h"
#include "server/api/paging.h"
#include "server/api/predicting.h"
#include "server/api/requests.h"
#include "server/codec/drift_codec.h"

namespace linserve::server::handlers {
namespace {

constexpr size_t kColumnsWithBins = 500;
// Rows times sums in one step, between which cancellation is checked.
constexpr size_t kSumsInAStep = size_t{1} << 24;

absl::StatusOr<VersionPtr> ResolveWithBaseline(Backend& backend, Call& call,
                                               const std::string& model) {
  ASSIGN_OR_RETURN(VersionPtr version, ResolveStable(backend, call, model));
  if (version->model.drift_baseline) return version;
  return absl::FailedPreconditionError(fmt::format(
      "{}@{} has no baseline to measure drift against, as it was trained by an earlier release, on "
      "Spark or in another library; to get one, train it again on this server, from a file or a "
      "frame of its training rows or of a sample of them",
      version->id.name, version->id.number));
}

// The counts, their copies on the way from the store, and the reply.
Effort EffortOfDrift(const Model& model) {
  const size_t detailed = std::min(model.schema.size(), kColumnsWithBins);
  Effort effort = EffortOfEntries(model.schema.size() + model.classes.size() + 12 * detailed);
  effort.bytes += 8 * sizeof(double) * DriftLayout::Of(model).size;
  return effort;
}

void ReportDrift(const Version& version, const DriftCounts& counts, v1::Drift* drift) {
  drift->set_name(version.id.name);
  drift->set_version(version.id.number);
  EncodeDrift(version.model, DriftOf(version.model, counts, kColumnsWithBins), drift);
}

// One measurement, over the rows of any number of requests.
class DriftMeasurement {
 public:
  DriftMeasurement(Backend& backend, Call& call)
      : backend_(backend), call_(call), memory_(backend.memory, "measuring drift") {}

  absl::Status Start(const std::string& model) {
    ASSIGN_OR_RETURN(version_, ResolveWithBaseline(backend_, call_, model));
    held_bytes_ = EffortOfDrift(version_->model).bytes;
    return memory_.Resize(held_bytes_);
  }

  absl::Status Take(const v1::MeasureDriftRequest& request) {
    ASSIGN_OR_RETURN(const Table table,
                     DecodeData(request, backend_.limits, counts_.rows, &version_->model.schema));
    return Add(table);
  }

  // Takes the whole stream, and adds the file's warnings to the response.
  absl::Status TakeFile(Stream& stream, const v1::MeasureDriftStreamRequest& first,
                        v1::MeasureDriftResponse* response) {
    FileUpload file = FileOnStream(backend_, call_, stream, first);
    RETURN_IF_ERROR(file.OpenForModels({}, *version_));
    RETURN_IF_ERROR(file.ForEach([&](const FileUpload::Rows& rows) { return Add(rows.table); }));
    file.AddWarnings(response->mutable_warnings());
    return absl::OkStatus();
  }

  absl::Status Add(const Table& table) {
    const Model& model = version_->model;
    const DriftLayout& layout = DriftLayout::Of(model);
    DriftCounter counter(model, layout);
    const size_t step = std::max<size_t>(1, kSumsInAStep / layout.size);
    for (size_t first = 0; first < table.rows(); first += step) {
      RETURN_IF_ERROR(call_.CheckCancelled());
      const Table piece = table.Slice(first, std::min(step, table.rows() - first));
      const Effort effort = PredictionEffort(*version_, piece, {.omit_probabilities = true});
      RETURN_IF_ERROR(memory_.Resize(held_bytes_ + effort.bytes));
      // Counting a row takes a few times as long as scoring it.
      RETURN_IF_ERROR(call_.Claim({.seconds = 5 * effort.seconds}));
      RETURN_IF_ERROR(counter.CountAll(piece));
      call_.EndTurn();
    }
    counts_.Add(counter.counts);
    return memory_.Resize(held_bytes_);
  }

  absl::Status Finish(v1::MeasureDriftResponse* response) {
    if (counts_.rows == 0) return NoRows();
    ReportDrift(*version_, counts_, response->mutable_drift());
    Withhold(call_.caller->role, *version_->model.drift_baseline, *response->mutable_drift());
    return absl::OkStatus();
  }

 private:
  Backend& backend_;
  Call& call_;
  MemoryBudget::Reservation memory_;
  size_t held_bytes_ = 0;
  VersionPtr version_;
  DriftCounts counts_;
};

}  // namespace

absl::Status GetDrift(Backend& backend, Call& call, const v1::GetDriftRequest& request,
                      v1::GetDriftResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr version, ResolveWithBaseline(backend, call, request.model()));
  if (!backend.traffic.enabled()) {
    return absl::FailedPreconditionError(
        "this server counts no traffic, since its --drift-window-seconds is 0; it can still "
        "measure the drift of rows that you send");
  }
  const Effort effort = EffortOfDrift(version->model);
  RETURN_IF_ERROR(call.Claim({.bytes = effort.bytes}));
  call.EndTurn();
  const int64_t since =
      request.minutes() == 0 ? 0 : backend.traffic.Now() - int64_t{60} * request.minutes();
  ASSIGN_OR_RETURN(const Traffic::Recent recent, backend.traffic.Merged(*version, since));
  RETURN_IF_ERROR(call.Claim({.seconds = effort.seconds}));
  v1::Drift* drift = response->mutable_drift();
  ReportDrift(*version, recent.counts, drift);
  drift->set_replicas(recent.replicas);
  if (recent.replicas > 0) drift->mutable_start_time()->set_seconds(recent.start);
  return absl::OkStatus();
}

absl::Status MeasureDrift(Backend& backend, Call& call, const v1::MeasureDriftRequest& request,
                          v1::MeasureDriftResponse* response) {
  DriftMeasurement measurement(backend, call);
  RETURN_IF_ERROR(measurement.Start(request.model()));
  RETURN_IF_ERROR(measurement.Take(request));
  return measurement.Finish(response);
}

absl::Status MeasureDriftStream(Backend& backend, Call& call, Stream& stream) {
  v1::MeasureDriftStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more) return NoRows();
  const std::string model = message.request().model();
  DriftMeasurement measurement(backend, call);
  RETURN_IF_ERROR(measurement.Start(model));
  v1::MeasureDriftStreamResponse reply;
  if (message.request().has_file()) {
    RETURN_IF_ERROR(measurement.TakeFile(stream, message, reply.mutable_response()));
    more = false;
  }
  while (more) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    RETURN_IF_ERROR(measurement.Take(message.request()));
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  RETURN_IF_ERROR(measurement.Finish(reply.mutable_response()));
  return stream.Write(reply);
}

std::optional<RecentDrift> DriftOfTraffic(Backend& backend, const VersionId& id, int64_t since) {
  const absl::StatusOr<VersionPtr> version = backend.registry.Find({id.name, id.number});
  if (!version.ok() || !(*version)->model.drift_baseline) return std::nullopt;
  const absl::StatusOr<Traffic::Recent> recent = backend.traffic.Merged(**version, since);
  if (!recent.ok() || recent->replicas == 0) return std::nullopt;
  return RecentDrift{.version = *version, .drift = DriftOf((*version)->model, recent->counts)};
}

}  // namespace linserve::server::handlers
