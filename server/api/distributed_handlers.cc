#include <climits>
#include <optional>
#include <utility>

#include "core/distributed/coordinator.h"
#include "linserve/v1/distributed.pb.h"
#include "server/api/handlers.h"
#include "server/api/requests.h"
#include "server/api/training_call.h"
#include "server/codec/fingerprint.h"
#include "server/codec/pass_codec.h"
#include "server/codec/table_builder.h"

namespace linserve::server::handlers {
namespace {

// Joins the pieces of one pass or sum after another.
class PieceJoiner {
 public:
  PieceJoiner(MemoryBudget& budget, const char* what) : memory_(budget, what) {}

  bool midway() const { return !bytes_.empty(); }

  // The whole, once its last piece has come. Its memory stays reserved until more comes.
  absl::StatusOr<std::optional<std::string>> Add(const v1::Piece& piece) {
    // The bytes, their parsed form, the core's form and what that is merged into.
    constexpr size_t kCopies = 8;
    const size_t size = bytes_.size() + piece.data().size();
    if (size > INT_MAX) return ResourceExhausted("a pass or a sum may have {} bytes", INT_MAX);
    if (size > 0) RETURN_IF_ERROR(memory_.Resize(kCopies * size));
    bytes_ += piece.data();
    if (!piece.last()) return std::nullopt;
    return std::exchange(bytes_, {});
  }

 private:
  MemoryBudget::Reservation memory_;
  std::string bytes_;
};

// `piece` is a part of `message`.
absl::Status WritePieces(Stream& stream, const std::string& bytes, const Message& message,
                         v1::Piece* piece) {
  for (size_t first = 0; !piece->last(); first += kReplyBytes) {
    piece->set_data(bytes.substr(first, kReplyBytes));
    piece->set_last(first + kReplyBytes >= bytes.size());
    RETURN_IF_ERROR(stream.Write(message));
  }
  return absl::OkStatus();
}

// The client of a distributed fit, as something that runs passes.
class PassDriver {
 public:
  PassDriver(Backend& backend, Stream& stream, TrainingCall& training)
      : stream_(stream), training_(training), sum_(backend.memory, "the sum") {}

  absl::StatusOr<PassSum> Run(const Pass& pass) {
    const std::string bytes = EncodePass(pass);
    v1::TrainDistributedResponse event;
    RETURN_IF_ERROR(WritePieces(stream_, bytes, event, event.mutable_plan()));
    for (v1::TrainDistributedRequest message;;) {
      ASSIGN_OR_RETURN(const bool more, stream_.Read(&message));
      if (more && message.has_word_vectors() && pass.kind == PassKind::kSurvey) {
        RETURN_IF_ERROR(training_.TakeWordVectors(message.word_vectors()));
        continue;
      }
      if (!more || !message.has_sum()) return InvalidArgument("each pass needs a sum in answer");
      ASSIGN_OR_RETURN(const std::optional<std::string> sum, sum_.Add(message.sum()));
      if (sum) return DecodeSum(*sum, pass, Sha256::Of(bytes));
    }
  }

 private:
  Stream& stream_;
  TrainingCall& training_;
  PieceJoiner sum_;
};

// One call of ComputePass.
class PassTask {
 public:
  PassTask(Backend& backend, Call& call, Stream& stream)
      : backend_(backend),
        stream_(stream),
        pass_pieces_(backend.memory, "the pass"),
        sum_pieces_(backend.memory, "the sum"),
        rows_memory_(backend.memory, "the pass over one table"),
        joined_memory_(backend.memory, "the table"),
        joined_([this](size_t bytes) { return joined_memory_.Resize(bytes); }),
        total_memory_(backend.memory, "the sum"),
        context_{.cancelled =
                     [&backend, &call] {
                       backend.passes.GiveWay();
                       return call.Cancelled();
                     },
                 .reserve_memory = [this](size_t bytes) { return rows_memory_.Resize(bytes); },
                 .limits = backend.limits.model} {}

  absl::Status Run() {
    RETURN_IF_ERROR(ReadPass());
    for (v1::ComputePassRequest message;;) {
      ASSIGN_OR_RETURN(const bool more, stream_.Read(&message));
      if (!more) break;
      RETURN_IF_ERROR(Take(message));
    }
    RETURN_IF_ERROR(AddJoined());
    if (sum_pieces_.midway()) return InvalidArgument("the stream ended inside a sum");
    v1::ComputePassResponse reply;
    return WritePieces(stream_, EncodeSum(total_, digest_), reply, reply.mutable_sum());
  }

 private:
  absl::Status ReadPass() {
    std::optional<std::string> bytes;
    for (v1::ComputePassRequest message; !bytes;) {
      ASSIGN_OR_RETURN(const bool more, stream_.Read(&message));
      if (!more || !message.has_plan()) return InvalidArgument("a task must begin with its plan");
      if (!pass_pieces_.midway()) partition_ = message.partition();
      ASSIGN_OR_RETURN(bytes, pass_pieces_.Add(message.plan()));
    }
    digest_ = Sha256::Of(*bytes);
    ASSIGN_OR_RETURN(pass_, DecodePass(*bytes, context_.limits));
    return absl::OkStatus();
  }

  absl::Status Take(const v1::ComputePassRequest& message) {
    if (message.has_table()) {
      ASSIGN_OR_RETURN(const Table table,
                       DecodeTable(message.table(), backend_.limits.table, rows_));
      if (!joined_.Matches(table)) RETURN_IF_ERROR(AddJoined());
      rows_ += table.rows();
      if (joined_.rows() == 0 && !pass_.WantsMoreRows(table.rows(), 0)) {
        return Add(SumRows(pass_, table, partition_, context_));
      }
      RETURN_IF_ERROR(joined_.Append(table));
      return pass_.WantsMoreRows(joined_.rows(), joined_.bytes()) ? absl::OkStatus() : AddJoined();
    }
    if (!message.has_sum()) {
      return InvalidArgument("after the plan, each message must hold a table or a sum");
    }
    ASSIGN_OR_RETURN(const std::optional<std::string> bytes, sum_pieces_.Add(message.sum()));
    return bytes ? Add(DecodeSum(*bytes, pass_, digest_)) : absl::OkStatus();
  }

  absl::Status AddJoined() {
    if (joined_.rows() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Table table, joined_.Finish(rows_ - joined_.rows()));
    return Add(SumRows(pass_, table, partition_, context_));
  }

  absl::Status Add(absl::StatusOr<PassSum> sum) {
    RETURN_IF_ERROR(sum.status());
    RETURN_IF_ERROR(MergeSums(pass_, total_, *std::move(sum), context_));
    // Merging and encoding each make copies.
    return total_memory_.Resize(3 * total_.Bytes());
  }

  Backend& backend_;
  Stream& stream_;
  PieceJoiner pass_pieces_;
  PieceJoiner sum_pieces_;
  MemoryBudget::Reservation rows_memory_;
  MemoryBudget::Reservation joined_memory_;
  TableBuilder joined_;  // the last rows, where they wait for more
  MemoryBudget::Reservation total_memory_;
  const TrainContext context_;
  Pass pass_;
  std::string digest_;
  uint64_t partition_ = 0;
  size_t rows_ = 0;
  PassSum total_;
};

}  // namespace

absl::Status TrainDistributed(Backend& backend, Call& call, Stream& stream) {
  v1::TrainDistributedRequest first;
  RETURN_IF_ERROR(stream.Read(&first).status());
  if (!first.has_start() || first.start().data_case() != v1::TrainRequest::DATA_NOT_SET) {
    return InvalidArgument("a distributed fit must begin with a `start` message that has no rows");
  }
  TrainingCall training(backend, call);
  if (!first.start().update().empty() || first.start().has_logged()) {
    return InvalidArgument("distributed training takes neither update nor logged; use Train");
  }
  RETURN_IF_ERROR(training.Start(first.start()));
  const Spec& spec = training.spec();
  RETURN_IF_ERROR(CheckDistributable(spec));
  RETURN_IF_ERROR(training.TakeWordVectors(first.start().word_vectors()));
  PassDriver driver(backend, stream, training);
  const RunPass run = std::bind_front(&PassDriver::Run, &driver);
  ASSIGN_OR_RETURN(const PassSum survey, run({PassKind::kSurvey, spec}));
  const auto fit = [&](const TrainContext& context) {
    return linserve::TrainDistributed(spec, survey, run, context);
  };
  const auto fingerprint = [&] {
    return FingerprintOfChecksum(survey.rows, survey.survey.checksum,
                                 spec.features.word_vectors.get());
  };
  v1::TrainDistributedResponse event;
  RETURN_IF_ERROR(training.Finish(
      {fingerprint, backend.passes, ProgressReporter<v1::TrainDistributedResponse>(stream), fit},
      event.mutable_result()));
  return stream.Write(event);
}

absl::Status ComputePass(Backend& backend, Call& call, Stream& stream) {
  absl::Status status;
  RETURN_IF_ERROR(backend.passes.Run(
      call.caller->name, [&] { return call.Cancelled(); },
      [&] { status = PassTask(backend, call, stream).Run(); }));
  return status;
}

}  // namespace linserve::server::handlers
