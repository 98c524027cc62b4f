#include <algorithm>

#include "server/api/file_upload.h"
#include "server/api/handlers.h"
#include "server/api/predicting.h"
#include "server/api/requests.h"
#include "server/codec/prediction_codec.h"

namespace linserve::server::handlers {
namespace {

void EncodeAnswer(const Version& version, const PredictOptions& options,
                  const Predictions& predictions, v1::PredictResponse* response) {
  response->set_name(version.id.name);
  response->set_version(version.id.number);
  response->set_digest(version.digest);
  EncodePredictions(version.model, options, predictions, response);
}

// JSON rows are read only for the columns that are wanted.
absl::StatusOr<Table> DecodeToPredict(const Backend& backend, const Call& call,
                                      const Version& version, const v1::PredictRequest& request,
                                      bool intervals, size_t first_row) {
  const Schema& inputs = version.model.schema;
  if (!request.has_rows() && request.unsent_columns().empty())
    return DecodeData(request, backend.limits, first_row, &inputs, call.lent);
  Schema wanted = backend.recorder.AlsoWanted(version);
  for (const InputColumn& column : wanted) {
    if (std::ranges::count(request.unsent_columns(), column.name) == 0) continue;
    return absl::FailedPreconditionError(
        fmt::format("the model's log or shadow wants the column '{}'; send it", column.name));
  }
  if (!request.has_rows())
    return DecodeData(request, backend.limits, first_row, &inputs, call.lent);
  const std::string& weights = version.model.spec.weight_column;
  if (intervals && !version.model.weighted_quantiles.empty() &&
      std::ranges::count(inputs, weights, &InputColumn::name) == 0) {
    AddNeeded(weights, wanted);
  }
  return DecodeRows(request.rows(), backend.limits.table, first_row, &inputs, wanted);
}

absl::Status AnswerInPieces(Backend& backend, Call& call, const VersionPtr& version,
                            const FileUpload::Rows& rows, const PredictOptions& options,
                            Stream& stream) {
  const Table& table = rows.table;
  ReplySize size = PredictionReplySize(version->model, options);
  size_t kept_bytes = 0;
  for (const std::string& cell : rows.kept) kept_bytes += sizeof(uint64_t) + cell.size();
  size.fixed += kept_bytes;
  const size_t room = kReplyBytes - std::min(size.fixed, kReplyBytes);
  const size_t step = std::max<size_t>(1, room / size.per_row);
  size_t claimed_bytes = 0;
  for (size_t first = 0; first < table.rows(); first += step) {
    v1::PredictStreamResponse reply;
    const Table piece = table.Slice(first, std::min(step, table.rows() - first));
    // Each piece reuses the memory of the last.
    const Effort effort = PredictionEffort(*version, piece, options);
    const size_t more_bytes = effort.bytes - std::min(effort.bytes, claimed_bytes);
    RETURN_IF_ERROR(call.Claim({effort.seconds, more_bytes}));
    claimed_bytes += more_bytes;
    ASSIGN_OR_RETURN(const Predictions predictions,
                     PredictInSlices(backend, call, version, piece, options));
    EncodeAnswer(*version, options, predictions, reply.mutable_response());
    const size_t width = rows.kept_columns.size();
    const auto kept = rows.kept.subspan(first * width, piece.rows() * width);
    reply.mutable_response()->mutable_kept()->Add(kept.begin(), kept.end());
    reply.mutable_response()->mutable_kept_columns()->Add(rows.kept_columns.begin(),
                                                          rows.kept_columns.end());
    RETURN_IF_ERROR(stream.Write(reply));
    backend.recorder.KeepUp(version->id.name);
  }
  return absl::OkStatus();
}

absl::Status AnswerFile(Backend& backend, Call& call, const VersionPtr& version,
                        const v1::PredictStreamRequest& first, const PredictOptions& options,
                        Stream& stream) {
  FileUpload file = FileOnStream(backend, call, stream, first);
  RETURN_IF_ERROR(file.OpenForModels({.predictions = true,
                                      .intervals = options.interval_level.has_value(),
                                      .also_wanted = AlsoWanted(backend, *version)},
                                     *version));
  RETURN_IF_ERROR(file.ForEach([&](const FileUpload::Rows& rows) {
    return AnswerInPieces(backend, call, version, rows, options, stream);
  }));
  v1::PredictStreamResponse last;
  v1::PredictResponse& response = *last.mutable_response();
  file.AddWarnings(response.mutable_warnings());
  if (response.warnings().empty()) return absl::OkStatus();
  response.set_name(version->id.name);
  response.set_version(version->id.number);
  response.set_digest(version->digest);
  return stream.Write(last);
}

}  // namespace

absl::Status Predict(Backend& backend, Call& call, const v1::PredictRequest& request,
                     v1::PredictResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr version,
                   Resolve(backend, call, request.model(), request.routing_key()));
  ASSIGN_OR_RETURN(const Table table, DecodeToPredict(backend, call, *version, request,
                                                      request.options().has_interval_level(), 0));
  if (table.rows() == 0) return NoRows();
  if (request.trial()) call.is_traffic = false;
  const PredictOptions options = DecodePredictOptions(request.options());
  ASSIGN_OR_RETURN(const Predictions predictions,
                   PredictForOneReply(backend, call, version, table, options, "use PredictStream"));
  EncodeAnswer(*version, options, predictions, response);
  return absl::OkStatus();
}

absl::Status PredictStream(Backend& backend, Call& call, Stream& stream) {
  v1::PredictStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more) return NoRows();
  const std::string model = message.request().model();
  ASSIGN_OR_RETURN(const VersionPtr version,
                   Resolve(backend, call, model, message.request().routing_key()));
  const PredictOptions options = DecodePredictOptions(message.request().options());
  if (message.request().trial()) call.is_traffic = false;
  if (message.request().has_file())
    return AnswerFile(backend, call, version, message, options, stream);
  size_t rows = 0;
  while (more) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    ASSIGN_OR_RETURN(const Table table, DecodeToPredict(backend, call, *version, message.request(),
                                                        options.interval_level.has_value(), rows));
    RETURN_IF_ERROR(AnswerInPieces(backend, call, version, {table}, options, stream));
    rows += table.rows();
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  return rows == 0 ? NoRows() : absl::OkStatus();
}

}  // namespace linserve::server::handlers
