#include <algorithm>
#include <memory>

#include "core/data/spelling.h"
#include "core/eval/evaluator.h"
#include "server/api/file_upload.h"
#include "server/api/handlers.h"
#include "server/api/log_handlers.h"
#include "server/api/logged.h"
#include "server/api/predicting.h"
#include "server/api/requests.h"
#include "server/codec/evaluation_codec.h"

namespace linserve::server::handlers {
namespace {

// Rows times outputs in one step, between which memory and cancellation are checked.
constexpr size_t kScoresInAStep = size_t{1} << 20;

// One evaluation, over the rows of any number of requests.
class Assessment {
 public:
  Assessment(Backend& backend, Call& call)
      : backend_(backend), call_(call), memory_(backend.memory, "the evaluation") {}

  absl::Status Start(const v1::EvaluateRequest& request) {
    ASSIGN_OR_RETURN(version_, ResolveStable(backend_, call_, request.model()));
    const Model& model = version_->model;
    needed_ = model.schema;
    for (const std::string& target : model.spec.targets) needed_.push_back({target});
    ASSIGN_OR_RETURN(const EvaluateOptions options, DecodeEvaluateOptions(request));
    for (const std::string& name : RowSampling(options.sampling, {&model.spec}).Columns())
      AddNeeded(name, needed_);
    by_segment_ = !request.by().empty();
    if (by_segment_) AddNeeded(request.by(), needed_);
    ASSIGN_OR_RETURN(evaluator_, Evaluator::Create({version_, &model}, options));
    return absl::OkStatus();
  }

  absl::Status Take(const v1::EvaluateRequest& request) {
    ASSIGN_OR_RETURN(const Table table, DecodeData(request, backend_.limits, rows_, &needed_));
    return Add(table);
  }

  // Takes the whole stream, and adds the file's warnings to the response.
  absl::Status TakeFile(Stream& stream, const v1::EvaluateStreamRequest& first,
                        v1::EvaluateResponse* response) {
    const v1::EvaluateRequest& request = first.request();
    FileUpload file = FileOnStream(backend_, call_, stream, first);
    RETURN_IF_ERROR(file.OpenForModels({.targets = true,
                                        .sampling = !request.plain_rows(),
                                        .weight = request.weight_column(),
                                        .by = request.by()},
                                       *version_));
    RETURN_IF_ERROR(file.ForEach([&](const FileUpload::Rows& rows) { return Add(rows.table); }));
    file.AddWarnings(response->mutable_warnings());
    return absl::OkStatus();
  }

  absl::Status TakeLogged(const v1::EvaluateRequest& request, v1::EvaluateResponse* response) {
    ASSIGN_OR_RETURN(LoggedQuery query, QueryFor(call_, request.logged(), {version_.get()}));
    for (const std::string& name : {request.weight_column(), request.by()}) {
      if (!name.empty()) query.needed.push_back(name);
    }
    backend_.recorder.Flush().IgnoreError();
    Warnings warnings;
    const auto add = [&](const Table& rows) { return Add(rows); };
    RETURN_IF_ERROR(TakeLoggedRows(backend_, call_, query, add, warnings).status());
    EncodeWarnings(warnings, response->mutable_warnings());
    ASSIGN_OR_RETURN(const v1::GetLogResponse stored, StoredLog(backend_, query.name));
    for (const v1::LogDay& day : stored.log().days()) {
      const int64_t start = ParseTimestamp(day.day()).value_or(0);
      if (start < query.range.until && start + kMicrosADay > query.range.since)
        *response->add_days() = day;
    }
    return absl::OkStatus();
  }

  absl::Status Add(const Table& table) {
    const size_t step = std::max<size_t>(1, kScoresInAStep / version_->model.output_count());
    for (size_t first = 0; first < table.rows(); first += step) {
      RETURN_IF_ERROR(call_.CheckCancelled());
      const Table piece = table.Slice(first, std::min(step, table.rows() - first));
      const Effort effort = PredictionEffort(*version_, piece, {.omit_probabilities = true});
      // A classifier's tally keeps numbers for each row and class, and is copied when it grows.
      const size_t kept =
          (rows_ + first + piece.rows()) * (version_->model.classes.size() + 2) * sizeof(double);
      const size_t copies = by_segment_ || kept > evaluator_->bytes() ? 2 : 1;
      RETURN_IF_ERROR(memory_.Resize(copies * evaluator_->bytes() + effort.bytes));
      RETURN_IF_ERROR(call_.Claim({.seconds = effort.seconds}));
      RETURN_IF_ERROR(evaluator_->Add(piece));
      call_.EndTurn();
      RETURN_IF_ERROR(memory_.Resize(evaluator_->bytes()));
    }
    rows_ += table.rows();
    return absl::OkStatus();
  }

  absl::Status Finish(v1::EvaluateResponse* response) {
    if (rows_ == 0) return NoRows();
    ASSIGN_OR_RETURN(const EvaluationResult result, evaluator_->Finish());
    response->set_name(version_->id.name);
    response->set_version(version_->id.number);
    EncodeEvaluationResult(result, response);
    EncodeValidationFigure(version_->model.summary, response);
    return absl::OkStatus();
  }

 private:
  Backend& backend_;
  Call& call_;
  MemoryBudget::Reservation memory_;
  VersionPtr version_;
  Schema needed_;
  std::unique_ptr<Evaluator> evaluator_;
  bool by_segment_ = false;
  size_t rows_ = 0;
};

}  // namespace

absl::Status Evaluate(Backend& backend, Call& call, const v1::EvaluateRequest& request,
                      v1::EvaluateResponse* response) {
  Assessment assessment(backend, call);
  RETURN_IF_ERROR(assessment.Start(request));
  RETURN_IF_ERROR(request.has_logged() ? assessment.TakeLogged(request, response)
                                       : assessment.Take(request));
  return assessment.Finish(response);
}

absl::Status EvaluateStream(Backend& backend, Call& call, Stream& stream) {
  v1::EvaluateStreamRequest message;
  ASSIGN_OR_RETURN(bool more, stream.Read(&message));
  if (!more) return NoRows();
  const std::string model = message.request().model();
  Assessment assessment(backend, call);
  RETURN_IF_ERROR(assessment.Start(message.request()));
  v1::EvaluateStreamResponse reply;
  if (message.request().has_file()) {
    RETURN_IF_ERROR(assessment.TakeFile(stream, message, reply.mutable_response()));
    more = false;
  } else if (message.request().has_logged()) {
    RETURN_IF_ERROR(RequireEnd<v1::EvaluateStreamRequest>(stream));
    RETURN_IF_ERROR(assessment.TakeLogged(message.request(), reply.mutable_response()));
    more = false;
  }
  while (more) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    RETURN_IF_ERROR(assessment.Take(message.request()));
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  RETURN_IF_ERROR(assessment.Finish(reply.mutable_response()));
  return stream.Write(reply);
}

}  // namespace linserve::server::handlers
