#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "core/eval/comparator.h"
#include "server/api/disclosure.h"
#include "server/api/file_upload.h"
#include "server/api/handlers.h"
#include "server/api/logged.h"
#include "server/api/predicting.h"
#include "server/api/requests.h"
#include "server/codec/comparison_codec.h"
#include "server/codec/evaluation_codec.h"

namespace linserve::server::handlers {
namespace {

// Memory and cancellation are checked between steps of this size.
constexpr size_t kComparedBytesInAStep = size_t{16} << 20;
constexpr double kSecondsForAComparedByte = 2e-9;

std::string NameAndNumber(const Version& version) {
  return fmt::format("{}@{}", version.id.name, version.id.number);
}

// One comparison, over the rows of any number of requests to compare or to promote.
class Contest {
 public:
  Contest(Backend& backend, Call& call)
      : backend_(backend), call_(call), memory_(backend.memory, "the comparison") {}

  template <typename Request>
  absl::Status Start(VersionPtr model, VersionPtr candidate, const Request& request) {
    model_ = std::move(model);
    candidate_ = std::move(candidate);
    for (const Version* version : {model_.get(), candidate_.get()}) {
      needed_.insert(needed_.end(), version->model.schema.begin(), version->model.schema.end());
      for (const std::string& target : version->model.spec.targets) needed_.push_back({target});
    }
    CompareOptions options{.reveal_overlap = SeesRows(call_.caller->role)};
    if (request.has_tie_margin()) options.tie_margin = request.tie_margin();
    ASSIGN_OR_RETURN(options.sampling, DecodeSampling(request));
    const RowSampling sampling(options.sampling, {&model_->model.spec, &candidate_->model.spec});
    for (const std::string& name : sampling.Columns()) AddNeeded(name, needed_);
    held_ = EffectChangeTally::BytesFor(model_->model, candidate_->model);
    RETURN_IF_ERROR(memory_.Resize(held_));
    ASSIGN_OR_RETURN(comparator_,
                     Comparator::Create({NameAndNumber(*model_), model_->model},
                                        {NameAndNumber(*candidate_), candidate_->model}, options));
    return absl::OkStatus();
  }

  template <typename Request>
  absl::Status Take(const Request& request) {
    if (request.has_logged() && rows_ == 0) return TakeLogged(request);
    ASSIGN_OR_RETURN(const Table table, DecodeData(request, backend_.limits, rows_, &needed_));
    if (!request.has_candidate_table()) return Add(table, table);
    ASSIGN_OR_RETURN(const Table other,
                     DecodeTable(request.candidate_table(), backend_.limits.table, rows_));
    if (other.rows() == table.rows()) return Add(table, other);
    return InvalidArgument("candidate_table has {} rows, and the data has {}", other.rows(),
                           table.rows());
  }

  // Takes the whole stream.
  template <typename StreamRequest>
  absl::Status TakeFile(Stream& stream, const StreamRequest& first) {
    if (first.request().has_candidate_table()) {
      return InvalidArgument("a file is read for both versions, so it takes no candidate_table");
    }
    FileUpload file = FileOnStream(backend_, call_, stream, first);
    RETURN_IF_ERROR(file.OpenForModels({.targets = true,
                                        .sampling = !first.request().plain_rows(),
                                        .weight = first.request().weight_column()},
                                       *model_, candidate_.get()));
    RETURN_IF_ERROR(file.ForEach(
        [&](const FileUpload::Rows& rows) { return Add(rows.table, rows.candidate_table); }));
    file.AddWarnings(&source_warnings_);
    return absl::OkStatus();
  }

  absl::Status Finish(v1::CompareResponse* response) const {
    if (rows_ == 0) return NoRows();
    ASSIGN_OR_RETURN(Comparison comparison, comparator_->Finish());
    // One version on both sides would give each warning twice.
    std::set<std::string> given;
    std::erase_if(comparison.warnings,
                  [&](const Warning& warning) { return !given.insert(warning.message).second; });
    EncodeComparison(comparison, model_->model.spec, candidate_->model.spec, response);
    response->mutable_warnings()->MergeFrom(source_warnings_);
    response->mutable_comparison()->set_model(NameAndNumber(*model_));
    response->mutable_comparison()->set_candidate(NameAndNumber(*candidate_));
    return absl::OkStatus();
  }

 private:
  template <typename Request>
  absl::Status TakeLogged(const Request& request) {
    if (request.has_candidate_table()) {
      return InvalidArgument("the log serves both versions, so it takes no candidate_table");
    }
    ASSIGN_OR_RETURN(LoggedQuery query,
                     QueryFor(call_, request.logged(), {model_.get(), candidate_.get()}));
    if (!request.weight_column().empty()) query.needed.push_back(request.weight_column());
    query.leave_out_trained = true;
    Warnings warnings;
    const auto add = [&](const Table& rows) { return Add(rows, rows); };
    RETURN_IF_ERROR(TakeLoggedRows(backend_, call_, query, add, warnings).status());
    EncodeWarnings(warnings, &source_warnings_);
    return absl::OkStatus();
  }

  absl::Status Add(const Table& table, const Table& other) {
    const size_t row_bytes = Comparator::BytesOfARow(model_->model, candidate_->model);
    const size_t step = std::max<size_t>(1, kComparedBytesInAStep / row_bytes);
    held_ += Comparator::kKeptBytesOfARow * table.rows();
    for (size_t first = 0; first < table.rows(); first += step) {
      RETURN_IF_ERROR(call_.CheckCancelled());
      const size_t count = std::min(step, table.rows() - first);
      const Table piece = table.Slice(first, count);
      const Table other_piece = other.Slice(first, count);
      const Effort one = PredictionEffort(*model_, piece, {.omit_probabilities = true});
      const Effort two = PredictionEffort(*candidate_, other_piece, {.omit_probabilities = true});
      const size_t bytes = count * row_bytes;
      // The contributions are copied as they grow.
      RETURN_IF_ERROR(memory_.Resize(held_ + comparator_->group_bytes() + 2 * bytes +
                                     std::max(one.bytes, two.bytes)));
      RETURN_IF_ERROR(
          call_.Claim({.seconds = 3 * (one.seconds + two.seconds) +
                                  kSecondsForAComparedByte * static_cast<double>(bytes)}));
      RETURN_IF_ERROR(comparator_->Add(piece, other_piece));
      call_.EndTurn();
    }
    rows_ += table.rows();
    return memory_.Resize(held_ + comparator_->group_bytes());
  }

  Backend& backend_;
  Call& call_;
  MemoryBudget::Reservation memory_;
  size_t held_ = 0;
  VersionPtr model_;
  VersionPtr candidate_;
  Schema needed_;
  std::unique_ptr<Comparator> comparator_;
  size_t rows_ = 0;
  WarningMessages source_warnings_;
};

absl::Status StartComparison(Backend& backend, Call& call, const v1::CompareRequest& request,
                             Contest& contest) {
  if (request.candidate().empty()) return InvalidArgument("name the candidate to compare");
  ASSIGN_OR_RETURN(VersionPtr model, ResolveStable(backend, call, request.model()));
  ASSIGN_OR_RETURN(VersionPtr candidate, ResolveStable(backend, call, request.candidate()));
  return contest.Start(std::move(model), std::move(candidate), request);
}

// A comparison with the version that an alias points to, and then the alias's move.
class Promotion {
 public:
  Promotion(Backend& backend, Call& call)
      : backend_(backend), call_(call), contest_(backend, call) {}

  absl::Status Start(const v1::PromoteRequest& request) {
    ASSIGN_OR_RETURN(const ModelRef ref, ModelRef::Parse(request.model()));
    if (request.model() == ref.name) {
      return InvalidArgument("name the version to promote, as in {0}@3 or {0}@staging", ref.name);
    }
    change_ = {.name = ref.name, .alias = std::string(request.alias())};
    if (change_.alias.empty()) change_.alias = kDefaultAlias;
    RETURN_IF_ERROR(CheckAlias(change_.alias));
    ASSIGN_OR_RETURN(change_.author, AuthorOf(call_, request.reason()));
    allow_tie_ = request.allow_tie();
    // This also takes in other replicas' moves.
    RETURN_IF_ERROR(backend_.registry.CheckExists(ref.name));
    before_ = backend_.registry.AliasesOf(ref.name)[change_.alias];
    if (request.has_expected_version()) {
      ASSIGN_OR_RETURN(change_.expected, VersionNumber(request.expected_version()));
      RETURN_IF_ERROR(CheckExpected(change_, before_));
    }
    change_.expected = before_.version;
    VersionPtr model;
    if (before_.version != 0) {
      ASSIGN_OR_RETURN(model,
                       Resolve(backend_, call_, fmt::format("{}@{}", ref.name, before_.version)));
    }
    ASSIGN_OR_RETURN(const VersionPtr candidate, ResolveStable(backend_, call_, request.model()));
    candidate_ = candidate->id.number;
    // With nothing to beat, the candidate must still be able to score the rows.
    return contest_.Start(model ? model : candidate, candidate, request);
  }

  Contest& contest() { return contest_; }

  absl::Status Finish(v1::PromoteResponse* response) {
    v1::CompareResponse& result = *response->mutable_result();
    RETURN_IF_ERROR(contest_.Finish(&result));
    if (before_.version == 0) KeepOnlyCandidate(result);
    response->set_outcome(Outcome(result.comparison().verdict()));
    Registry::Moved moved{.before = before_, .after = before_};
    if (response->outcome() == v1::PROMOTION_OUTCOME_PROMOTED) {
      RETURN_IF_ERROR(call_.CheckCancelled());
      call_.EndTurn();
      ASSIGN_OR_RETURN(moved, backend_.registry.SetAlias(change_, {candidate_},
                                                         result.comparison().SerializeAsString()));
    }
    EncodeAliasChange(change_, moved, response->mutable_change());
    return absl::OkStatus();
  }

 private:
  v1::PromotionOutcome Outcome(v1::Verdict verdict) const {
    if (before_.version == candidate_) return v1::PROMOTION_OUTCOME_ALREADY_THERE;
    const bool wins = before_.version == 0 || verdict == v1::VERDICT_BETTER ||
                      (allow_tie_ && verdict == v1::VERDICT_TIE);
    return wins ? v1::PROMOTION_OUTCOME_PROMOTED : v1::PROMOTION_OUTCOME_DECLINED;
  }

  static void KeepOnlyCandidate(v1::CompareResponse& result) {
    result.clear_effect_changes();
    v1::Comparison& comparison = *result.mutable_comparison();
    comparison.clear_model();
    comparison.clear_model_error();
    comparison.clear_difference();
    comparison.clear_lower();
    comparison.clear_upper();
    comparison.clear_verdict();
    comparison.clear_doubt();
  }

  Backend& backend_;
  Call& call_;
  Contest contest_;
  Registry::AliasChange change_;
  AliasTarget before_;
  int64_t candidate_ = 0;
  bool allow_tie_ = false;
};

// Gives the contest the rows of `message`, which is the stream's first, and of all that follow.
template <typename StreamRequest>
absl::Status TakeStream(Stream& stream, StreamRequest& message, Contest& contest) {
  if (message.request().has_file()) return contest.TakeFile(stream, message);
  if (message.request().has_logged()) {
    RETURN_IF_ERROR(RequireEnd<StreamRequest>(stream));
    return contest.Take(message.request());
  }
  const auto candidate_of = [&]() -> std::string {
    if constexpr (requires { message.request().candidate(); }) {
      return std::string(message.request().candidate());
    } else {
      return "";
    }
  };
  const std::string model(message.request().model());
  const std::string candidate = candidate_of();
  for (bool more = true; more;) {
    RETURN_IF_ERROR(CheckSameModel(model, message.request().model()));
    RETURN_IF_ERROR(CheckSameModel(candidate, candidate_of()));
    RETURN_IF_ERROR(contest.Take(message.request()));
    ASSIGN_OR_RETURN(more, stream.Read(&message));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Compare(Backend& backend, Call& call, const v1::CompareRequest& request,
                     v1::CompareResponse* response) {
  Contest contest(backend, call);
  RETURN_IF_ERROR(StartComparison(backend, call, request, contest));
  RETURN_IF_ERROR(contest.Take(request));
  return contest.Finish(response);
}

absl::Status CompareStream(Backend& backend, Call& call, Stream& stream) {
  v1::CompareStreamRequest message;
  ASSIGN_OR_RETURN(const bool any, stream.Read(&message));
  if (!any) return NoRows();
  Contest contest(backend, call);
  RETURN_IF_ERROR(StartComparison(backend, call, message.request(), contest));
  RETURN_IF_ERROR(TakeStream(stream, message, contest));
  v1::CompareStreamResponse reply;
  RETURN_IF_ERROR(contest.Finish(reply.mutable_response()));
  return stream.Write(reply);
}

absl::Status Promote(Backend& backend, Call& call, const v1::PromoteRequest& request,
                     v1::PromoteResponse* response) {
  Promotion promotion(backend, call);
  RETURN_IF_ERROR(promotion.Start(request));
  RETURN_IF_ERROR(promotion.contest().Take(request));
  return promotion.Finish(response);
}

absl::Status PromoteStream(Backend& backend, Call& call, Stream& stream) {
  v1::PromoteStreamRequest message;
  ASSIGN_OR_RETURN(const bool any, stream.Read(&message));
  if (!any) return NoRows();
  Promotion promotion(backend, call);
  RETURN_IF_ERROR(promotion.Start(message.request()));
  RETURN_IF_ERROR(TakeStream(stream, message, promotion.contest()));
  // An upload that was cut off can look like one that ended, but it cannot be written to.
  v1::PromoteStreamResponse reply;
  RETURN_IF_ERROR(stream.Write(reply));
  RETURN_IF_ERROR(promotion.Finish(reply.mutable_response()));
  return stream.Write(reply);
}

}  // namespace linserve::server::handlers
