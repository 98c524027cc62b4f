#include <algorithm>

#include "core/model/predict.h"
#include "server/api/handlers.h"
#include "server/api/requests.h"
#include "server/codec/prediction_codec.h"

namespace linserve::server::handlers {
namespace {

absl::Status Answer(Backend& backend, const Version& version, const Table& table,
                    const PredictOptions& options, v1::PredictResponse* response) {
  ASSIGN_OR_RETURN(const Predictions predictions, linserve::Predict(version.model, table, options));
  backend.predictions.Add(version, table, predictions.warnings);
  response->set_name(version.id.name);
  response->set_version(version.id.number);
  EncodePredictions(version.model, options, predictions, response);
  return absl::OkStatus();
}

absl::Status AnswerInOneReply(Backend& backend, const Version& version, const Table& table,
                              const v1::PredictRequest& request, v1::PredictResponse* response) {
  if (table.rows() == 0) return NoRows();
  const PredictOptions options = DecodePredictOptions(request.options());
  const size_t row_bytes = PredictionReplySize(version.model, options).per_row;
  if (table.rows() > backend.limits.message_bytes / row_bytes) {
    return ResourceExhausted(
        "the reply for {} rows could take {} bytes, and --max-message-bytes allows {}; use "
        "PredictStream",
        table.rows(), table.rows() * row_bytes, backend.limits.message_bytes);
  }
  return Answer(backend, version, table, options, response);
}

absl::Status AnswerInPieces(Backend& backend, const Version& version, const Table& table,
                            const PredictOptions& options, Stream& stream) {
  const ReplySize size = PredictionReplySize(version.model, options);
  const size_t room = kReplyBytes - std::min(size.fixed, kReplyBytes);
  const size_t step = std::max<size_t>(1, room / size.per_row);
  for (size_t first = 0; first < table.rows(); first += step) {
    v1::PredictStreamResponse reply;
    const Table piece = table.Slice(first, std::min(step, table.rows() - first));
    RETURN_IF_ERROR(Answer(backend, version, piece, options, reply.mutable_response()));
    RETURN_IF_ERROR(stream.Write(reply));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Predict(Backend& backend, Call& call, const v1::PredictRequest& request,
                     v1::PredictResponse* response) {
  ASSIGN_OR_RETURN(const VersionPtr version,
                   Resolve(backend, call, request.model(), request.routing_key()));
  ASSIGN_OR_RETURN(const Table table,
                   DecodeData(request, backend.limits, 0, &version->model.schema));
  return AnswerInOneReply(backend, *version, table, request, response);
}

std::optional<absl::Status> PredictAtOnce(Backend& backend, Call& call,
                                          const v1::PredictRequest& request,
                                          v1::PredictResponse* response) {
  ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request.model()));
  const VersionPtr version = backend.registry.FindResident(ref, request.routing_key());
  if (!version) return std::nullopt;
  call.subject = version->id;
  ASSIGN_OR_RETURN(const Table table,
                   DecodeData(request, backend.limits, 0, &version->model.schema));
  const Model& model = version->model;
  const size_t columns = model.output_count() + (request.options().has_interval_level()
                                                     ? model.feature_count()  // F'u, for each row
                                                     : 0);
  if (table.rows() * (model.feature_count() + 1) * columns > kBriefWork) return std::nullopt;
  return AnswerInOneReply(backend, *version, table, request, response);
}

absl::Status PredictStream(Backend& backend, Call& call, Stream& stream) {
  v1::PredictStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more) return NoRows();
  const std::string model = message.request().model();
  ASSIGN_OR_RETURN(const VersionPtr version,
                   Resolve(backend, call, model, message.request().routing_key()));
  const PredictOptions options = DecodePredictOptions(message.request().options());
  size_t rows = 0;
  while (more) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    ASSIGN_OR_RETURN(const Table table,
                     DecodeData(message.request(), backend.limits, rows, &version->model.schema));
    RETURN_IF_ERROR(AnswerInPieces(backend, *version, table, options, stream));
    rows += table.rows();
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  return rows == 0 ? NoRows() : absl::OkStatus();
}

}  // namespace linserve::server::handlers
