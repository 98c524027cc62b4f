#include "server/http/csv_routes.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "files/bind/file_options.h"
#include "files/flags/advice.h"
#include "files/flags/call_flags.h"
#include "files/flags/remedy_flag.h"
#include "files/read/table_reader.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"
#include "files/write/prediction_table.h"
#include "linserve/v1/registry.pb.h"
#include "server/api/file_upload.h"
#include "server/api/serve.h"
#include "server/codec/steady_text.h"
#include "server/http/connect.h"
#include "server/http/origin.h"

namespace linserve::server {
namespace {

using files::Syntax;

// A switch is on where it stands alone, as in `?no-header`.
bool IsOn(const std::string& value) {
  return value.empty() || files::ChoiceValue<bool>(value, {{"true", true}, {"false", false}});
}

// A parameter is a flag without its dashes. Those within it may be underscores, as in Python.
void ApplyQuery(const HttpRequest& request, const std::vector<files::FlagGroup>& groups) {
  std::map<std::string, std::vector<std::string>> given;
  for (const auto& [name, value] : request.query) {
    if (!files::IsText(name) || !files::IsText(value)) files::Fail("the query is not UTF-8 text");
    given[absl::StrReplaceAll(name, {{"_", "-"}})].push_back(value);
  }
  std::vector<std::string> known;
  for (const files::FlagGroup& group : groups) {
    for (const files::Flag& flag : group.flags) {
      const auto values = given.extract(known.emplace_back(flag.name.substr(2)));
      if (values.empty()) continue;
      try {
        const bool is_switch = std::holds_alternative<files::Flag::Switch>(flag.handler);
        if (!is_switch || IsOn(values.mapped().back())) files::Apply(flag, values.mapped());
      } catch (const files::Failure& failure) {
        files::Fail("{}: {}", known.back(), failure.what());
      }
    }
  }
  if (given.empty()) return;
  const std::string& unknown = given.begin()->first;
  files::Fail("this call has no parameter {}.{}", files::Quoted(unknown),
              files::Suggestion(unknown, known));
}

v1::FilePart& PartIn(v1::TrainStreamRequest& message) { return *message.mutable_file(); }

template <typename StreamRequest>
v1::FilePart& PartIn(StreamRequest& message) {
  return *message.mutable_request()->mutable_file();
}

// The stream that a client would send for this request: a first message, and the body in parts.
template <typename StreamRequest, typename StreamResponse>
class BodyStream : public Stream {
 public:
  using TakeReply = std::function<absl::Status(const StreamResponse&)>;

  // `take` also gets what is only offered, and then perhaps on another thread.
  BodyStream(const Method& method, Call& call, const HttpRequest& request, StreamRequest first,
             TakeReply take)
      : method_(method),
        call_(call),
        request_(request),
        first_(std::move(first)),
        take_(std::move(take)) {}

  absl::StatusOr<bool> Read(Message* untyped) override {
    auto& message = static_cast<StreamRequest&>(*untyped);
    call_.Release();
    EndTurnUnlessServing(method_, call_);
    if (first_) {
      message = *std::exchange(first_, std::nullopt);
      return true;
    }
    std::string& data = *PartIn(message).mutable_data();
    for (data.clear(); data.size() < kLargestSmallRequest;) {
      ASSIGN_OR_RETURN(const std::string_view piece, request_.next_piece());
      if (piece.empty()) break;
      data += piece;
    }
    return !data.empty();
  }

  absl::Status Write(const Message& message) override {
    absl::Status status = take_(static_cast<const StreamResponse&>(message));
    call_.EndTurn();
    return status;
  }

  void Offer(const Message& message) override {
    take_(static_cast<const StreamResponse&>(message)).IgnoreError();
  }

  absl::Status Run() { return method_.stream(call_, *this); }

 private:
  const Method& method_;
  Call& call_;
  const HttpRequest& request_;
  std::optional<StreamRequest> first_;
  TakeReply take_;
};

// Gathers predictions as CSV. Nothing is sent before the file has been read to its end, so that a
// fault in its last row still gives an error, and a client need not read while it writes.
class CsvReply {
 public:
  CsvReply(MemoryBudget& budget, bool raw)
      : memory_(std::make_shared<MemoryBudget::Reservation>(budget, "the reply")), raw_(raw) {}

  absl::Status Add(const v1::PredictResponse& response) {
    reply_.headers["Linserve-Model"] = fmt::format("{}@{}", response.name(), response.version());
    for (const v1::Warning& warning : response.warnings()) {
      if (filter_.IsNew(warning)) Warn(files::Advice(warning, Syntax::kQuery));
    }
    for (size_t row = 0; row < response.row_count(); ++row) {
      if (table_ == nullptr) {
        table_ = files::MakeCsvWriter(
            files::PredictionHeader(response), raw_,
            [this](std::string_view line) { lines_ += line; },
            [this](std::string_view text) {
              Warn(absl::StrReplaceAll(std::string(text), {{"flag --", "parameter "}}));
            });
      }
      files::WritePrediction(response, row, *table_);
    }
    std::string& body = reply_.body;
    if (const size_t size = body.size() + lines_.size(); size > body.capacity()) {
      // The string doubles, and is in both places while it moves.
      const size_t capacity = std::max(size, 2 * body.capacity());
      RETURN_IF_ERROR(memory_->Resize(body.capacity() + capacity));
      body.reserve(capacity);
      RETURN_IF_ERROR(memory_->Resize(capacity));
    }
    body += std::exchange(lines_, {});
    return absl::OkStatus();
  }

  HttpReply Finish() {
    if (left_out_ > 0) warnings_.push_back(fmt::format("{} more warnings are left out", left_out_));
    if (!warnings_.empty()) reply_.headers["Linserve-Warnings"] = InAscii(warnings_);
    reply_.memory = memory_;
    return std::move(reply_);
  }

 private:
  static std::string InAscii(const nlohmann::json& json) {
    return json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  }

  void Warn(const std::string& text) {
    constexpr size_t kLongestHeader = 3000;  // proxies often allow 4 KiB for all headers
    if (InAscii(warnings_).size() + InAscii(text).size() <= kLongestHeader)
      return warnings_.push_back(text);
    ++left_out_;
  }

  std::shared_ptr<MemoryBudget::Reservation> memory_;
  bool raw_;
  HttpReply reply_{.content_type = "text/csv; charset=utf-8"};
  std::string lines_;
  std::unique_ptr<files::TableWriter> table_;
  files::WarningFilter filter_;
  nlohmann::json warnings_ = nlohmann::json::array();
  size_t left_out_ = 0;
};

// One request under /csv.
struct CsvCall {
  absl::Status Train(HttpReply& reply) const {
    files::TrainFlags flags;
    ApplyQuery(request, flags.Groups());
    if (!flags.spec.vectors_path.empty()) {
      return InvalidArgument(
          "vectors needs a second file, so use the command line, Python or gRPC");
    }
    v1::GetModelResponse like;
    if (!flags.request.like().empty()) {
      v1::GetModelRequest query;
      query.set_model(flags.request.like());
      RETURN_IF_ERROR(get_model.unary(call, query, &like));
    }
    flags.Finish(like.has_model() ? &like.model() : nullptr);
    v1::TrainStreamRequest first;
    *first.mutable_start() = flags.request;
    first.mutable_start()->set_name(model);
    *first.mutable_start()->mutable_file()->mutable_options() = flags.file.options;
    v1::TrainResponse result;
    ProgressBoard::Entry entry(board,
                               {call.caller->name, std::string(request.Header("x-request-id"))});
    RETURN_IF_ERROR((Run<v1::TrainStreamResponse>(first, [&](const v1::TrainStreamResponse& event) {
      if (event.has_progress()) entry.Post(event.progress());
      if (event.has_result()) result = event.result();
      return absl::OkStatus();
    })));
    return AsJson(result, *result.mutable_model()->mutable_warnings(), reply);
  }

  absl::Status Predict(HttpReply& reply) const {
    files::PredictFlags flags;
    const auto first = FirstMessage<v1::PredictStreamRequest>(flags);
    CsvReply csv(memory, flags.raw);
    RETURN_IF_ERROR(Run<v1::PredictStreamResponse>(
        first, [&](const v1::PredictStreamResponse& event) { return csv.Add(event.response()); }));
    reply = csv.Finish();
    return absl::OkStatus();
  }

  absl::Status Evaluate(HttpReply& reply) const {
    files::EvaluateFlags flags;
    return Run<v1::EvaluateStreamResponse>(FirstMessage<v1::EvaluateStreamRequest>(flags),
                                           [&](const v1::EvaluateStreamResponse& event) {
                                             v1::EvaluateResponse result = event.response();
                                             return AsJson(result, *result.mutable_warnings(),
                                                           reply);
                                           });
  }

  absl::Status Edit(HttpReply& reply) const {
    files::EditFlags flags;
    return Run<v1::EditStreamResponse>(FirstMessage<v1::EditStreamRequest>(flags),
                                       [&](const v1::EditStreamResponse& event) {
                                         v1::EditResponse result = event.response();
                                         return AsJson(result, *result.mutable_warnings(), reply);
                                       });
  }

  absl::Status Label(HttpReply& reply) const {
    files::LabelFlags flags;
    return Run<v1::LabelStreamResponse>(FirstMessage<v1::LabelStreamRequest>(flags),
                                        [&](const v1::LabelStreamResponse& event) {
                                          v1::LabelResponse result = event.response();
                                          return AsJson(result, *result.mutable_warnings(), reply);
                                        });
  }

  template <typename StreamRequest, typename Flags>
  StreamRequest FirstMessage(Flags& flags) const {
    ApplyQuery(request, flags.Groups());
    StreamRequest first;
    *first.mutable_request() = flags.request;
    first.mutable_request()->set_model(model);
    *PartIn(first).mutable_options() = flags.file.options;
    return first;
  }

  template <typename StreamResponse, typename StreamRequest, typename TakeReply>
  absl::Status Run(const StreamRequest& first, TakeReply take) const {
    // The reader undoes gzip itself, within its limit.
    const std::string coding =
        absl::AsciiStrToLower(std::string(request.Header("content-encoding")));
    if (!coding.empty() && coding != "identity" && coding != "gzip") {
      return absl::UnimplementedError("the Content-Encoding of a file must be gzip or identity");
    }
    if (request.MediaType().starts_with("multipart/")) {
      return InvalidArgument(
          "the body must be the file itself, as `curl --data-binary @FILE` sends it, and not a "
          "form");
    }
    return BodyStream<StreamRequest, StreamResponse>(method, call, request, first, take).Run();
  }

  // `warnings` are among the result's own.
  static absl::Status AsJson(const Message& result, WarningMessages& warnings, HttpReply& reply) {
    for (v1::Warning& warning : warnings)
      warning.set_message(files::Advice(warning, Syntax::kQuery));
    ASSIGN_OR_RETURN(reply.body, SteadyJson(result, JsonKeys::kCamelCase));
    return absl::OkStatus();
  }

  const Method& method;
  const Method& get_model;
  const HttpRequest& request;
  const std::string& model;
  MemoryBudget& memory;
  ProgressBoard& board;
  Call& call;
};

// The reader stops once it knows the header, so the first few megabytes of a file are enough.
absl::Status ListColumns(const HttpRequest& request, Call& call, HttpReply& reply) {
  constexpr double kSecondsForAReadingStep = 0.01;
  files::TrainFlags flags;
  ApplyQuery(request, flags.Groups());
  absl::Status status;
  std::string_view unread;
  const auto read = [&](char* to, size_t room) {
    if (unread.empty() && status.ok()) {
      call.EndTurn();
      const absl::StatusOr<std::string_view> piece = request.next_piece();
      status = piece.status();
      unread = piece.value_or("");
    }
    const size_t bytes = unread.copy(to, room);
    unread.remove_prefix(bytes);
    return bytes;
  };
  const auto before_step = [&](size_t bytes) {
    call.Release();
    const absl::Status claimed = call.Claim({kSecondsForAReadingStep, bytes});
    if (!claimed.ok()) throw files::LimitFailure(std::string(claimed.message()));
  };
  const files::TableReader reader({.name = "the file", .read = read, .before_step = before_step},
                                  files::ToReadOptions(flags.file.options));
  reply.body = nlohmann::json{{"columns", reader.names()}}.dump() + '\n';
  return status;
}

absl::Status TellProgress(const HttpRequest& request, const ProgressBoard& board, const Call& call,
                          HttpReply& reply) {
  std::string id;
  ApplyQuery(request, {{"", {{"--id", "ID", "The training's X-Request-Id", files::Store(id)}}}});
  const std::optional<v1::Progress> progress = board.Find({call.caller->name, id});
  ASSIGN_OR_RETURN(reply.body, SteadyJson(progress.value_or(v1::Progress()), JsonKeys::kCamelCase));
  return absl::OkStatus();
}

Route RouteTo(const Method* method, const HttpRequest& request,
              std::function<absl::Status(Call&, HttpReply&)> work) {
  const auto run = [&request, work = std::move(work)](Call& call) -> absl::StatusOr<HttpReply> {
    HttpReply reply;
    const absl::Status status = WithFileFailures([&] { return work(call, reply); });
    // A browser reads no reply until it has sent the whole body, and would lose an early one.
    if (IsFromBrowser(request) && !absl::IsDeadlineExceeded(status)) {
      call.EndTurn();
      while (!request.next_piece().value_or("").empty()) continue;
    }
    RETURN_IF_ERROR(status);
    return reply;
  };
  return {.method = method, .run = run};
}

}  // namespace

bool IsCsvPath(std::string_view path) { return path.starts_with("/csv/"); }

std::optional<Route> FindCsvRoute(const std::vector<Method>& methods, const HttpRequest& request,
                                  MemoryBudget& memory, ProgressBoard& board) {
  static const Method kColumns{.name = "FileColumns", .role = Role::kPredict};
  static const Method kProgress{.name = "TrainingProgress", .role = Role::kPredict};
  if (request.path == "/csv/columns") {
    return RouteTo(&kColumns, request, [&request](Call& call, HttpReply& reply) {
      return ListColumns(request, call, reply);
    });
  }
  if (request.path == "/csv/progress") {
    return RouteTo(&kProgress, request, [&request, &board](Call& call, HttpReply& reply) {
      return TellProgress(request, board, call, reply);
    });
  }
  using Action = absl::Status (CsvCall::*)(HttpReply&) const;
  static const std::map<std::string, std::pair<const char*, Action>> kActions = {
      {"train", {"TrainStream", &CsvCall::Train}},
      {"predict", {"PredictStream", &CsvCall::Predict}},
      {"evaluate", {"EvaluateStream", &CsvCall::Evaluate}},
      {"edit", {"EditStream", &CsvCall::Edit}},
      {"label", {"LabelStream", &CsvCall::Label}}};
  const std::vector<std::string> words = absl::StrSplit(request.path, '/', absl::SkipEmpty());
  const auto known = words.size() == 3 ? kActions.find(words[2]) : kActions.end();
  if (known == kActions.end() || !files::IsText(words[1])) return std::nullopt;
  const Method* method = FindMethod(methods, kServiceName, known->second.first);
  const auto work = [&methods, &request, &memory, &board, method, model = words[1],
                     action = known->second.second](Call& call, HttpReply& reply) {
    const CsvCall csv{.method = *method,
                      .get_model = *FindMethod(methods, kServiceName, "GetModel"),
                      .request = request,
                      .model = model,
                      .memory = memory,
                      .board = board,
                      .call = call};
    return (csv.*action)(reply);
  };
  return RouteTo(method, request, work);
}

std::string CsvError(Outcome outcome) {
  constexpr size_t kLongestMessage = size_t{16} << 10;
  if (outcome.faults.empty()) return ConnectError(outcome);
  outcome.message = Shortened(files::Advice(outcome.faults, Syntax::kQuery), kLongestMessage);
  nlohmann::json body = nlohmann::json::parse(ConnectError(outcome));
  if (!body.contains("details") || body["details"].size() != outcome.faults.size())
    return body.dump() + '\n';
  for (size_t f = 0; f < outcome.faults.size(); ++f) {
    for (const Remedy& remedy : outcome.faults[f].remedies) {
      nlohmann::json parameter;
      if (const auto flag = files::FlagOf(remedy, outcome.faults[f].columns)) {
        parameter = {
            {"name", flag->name.substr(2)}, {"takes", flag->value_name}, {"values", flag->values}};
      }
      body["details"][f]["parameters"].push_back(std::move(parameter));
    }
  }
  return body.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace) +
         '\n';
}

}  // namespace linserve::server
