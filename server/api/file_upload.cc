#include "server/api/file_upload.h"

#include <algorithm>
#include <exception>
#include <vector>

#include "files/bind/chunk_table.h"
#include "files/bind/training_binding.h"
#include "files/text/failure.h"
#include "server/codec/table_builder.h"

namespace linserve::server {
namespace {

// The reader's step is about a megabyte, and it parses some 100 MB a second.
constexpr double kSecondsForAReadingStep = 0.01;

// Carries an error of the call through the reader.
struct Interruption : std::exception {
  explicit Interruption(absl::Status cause) : status(std::move(cause)) {}
  absl::Status status;
};

void InterruptUnlessOk(absl::Status status) {
  if (!status.ok()) throw Interruption(std::move(status));
}

v1::ModelInfo InfoOf(const Version& version) {
  v1::ModelInfo info;
  EncodeModelInfo(version.model, version.provenance, &info);
  return info;
}

}  // namespace

absl::Status WithFileFailures(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const Interruption& interruption) {
    return interruption.status;
  } catch (const files::LimitFailure& failure) {
    return absl::ResourceExhaustedError(failure.what());
  } catch (const files::Failure& failure) {
    return StatusOf(failure.faults);
  }
}

absl::Status NotAFilePart() {
  return InvalidArgument("the stream began with a file, so it can send rows only as its next part");
}

FileUpload::FileUpload(Backend& backend, Call& call, const v1::FilePart& first, NextPart next)
    : backend_(backend),
      call_(call),
      first_(first),
      next_(std::move(next)),
      part_(&first),
      unread_(first.data()) {}

absl::Status FileUpload::BeginStep() {
  call_.Release();
  RETURN_IF_ERROR(call_.CheckCancelled());
  const size_t part_bytes = part_ == nullptr || part_ == &first_ ? 0 : part_->data().size();
  RETURN_IF_ERROR(
      memory_->Resize(reader_bytes_ + beside_bytes_ + first_.data().size() + part_bytes));
  RETURN_IF_ERROR(call_.CheckShareOf(*budget_));
  return call_.Claim({.seconds = kSecondsForAReadingStep});
}

absl::Status FileUpload::Advance() {
  ASSIGN_OR_RETURN(part_, next_());
  if (part_ != nullptr) {
    unread_ = part_->data();
    if (part_->has_options() &&
        part_->options().SerializeAsString() != first_.options().SerializeAsString()) {
      return InvalidArgument("only a file's first part can set its options");
    }
  }
  return BeginStep();
}

absl::Status FileUpload::Open(MemoryBudget& budget, absl::FunctionRef<void(files::Source)> open) {
  budget_ = &budget;
  memory_.emplace(budget, "reading the file");
  TableBuilder beside([this](size_t bytes) { return memory_->Resize(beside_bytes_ = bytes); });
  while (part_ != nullptr) {
    ASSIGN_OR_RETURN(const Table rows,
                     DecodeTable(part_->more_columns(), backend_.limits.table, beside.rows()));
    RETURN_IF_ERROR(beside.Append(rows));
    if (!unread_.empty()) break;
    RETURN_IF_ERROR(Advance());
  }
  if (beside.rows() > 0) {
    ASSIGN_OR_RETURN(beside_, beside.Finish());
  }

  const auto read = [this](char* to, size_t room) {
    while (unread_.empty() && part_ != nullptr) {
      InterruptUnlessOk(Advance());
      if (part_ == nullptr || !part_->has_more_columns()) continue;
      files::Fail("more_columns must all come before the file's first byte");
    }
    const size_t bytes = unread_.copy(to, room);
    unread_.remove_prefix(bytes);
    return bytes;
  };
  const auto before_step = [this](size_t bytes) {
    reader_bytes_ = bytes;
    InterruptUnlessOk(BeginStep());
  };
  // A file may have columns that a model does not use, so a lower flag holds only for those it
  // does.
  return WithFileFailures([&] {
    open({.name = "the file",
          .read = read,
          .before_step = before_step,
          .max_columns = std::max(backend_.limits.table.columns, TableLimits().columns),
          .max_cell_bytes = backend_.limits.table.cell_bytes});
    call_.EndTurn();
    return absl::OkStatus();
  });
}

std::vector<std::string> FileUpload::NamesBeside() const {
  std::vector<std::string> names;
  for (const Column& column : beside_.columns()) names.push_back(column.name);
  return names;
}

absl::Status FileUpload::OpenForTraining(const Version* like, v1::TrainRequest& request) {
  return Open(backend_.memory, [&](files::Source source) {
    // The table takes the place of these bytes as they are read again, so the survey may see about
    // as much of a file as the command line's does.
    source.replay_bytes = backend_.memory.limit() / 4;
    const v1::ModelInfo earlier = like == nullptr ? v1::ModelInfo() : InfoOf(*like);
    training_rows_ =
        files::OpenForTraining(std::move(source), first_.options(),
                               like == nullptr ? nullptr : &earlier, request, NamesBeside());
    reader_ = training_rows_.get();
  });
}

absl::Status FileUpload::OpenForModels(files::Purpose purpose, const Version& model,
                                       const Version* candidate) {
  return Open(backend_.capacity.memory, [&](files::Source source) {
    purpose.beside = NamesBeside();
    const v1::ModelInfo other = candidate == nullptr ? v1::ModelInfo() : InfoOf(*candidate);
    model_rows_ =
        std::make_unique<files::ModelRows>(std::move(source), first_.options(), purpose,
                                           InfoOf(model), candidate == nullptr ? nullptr : &other);
    reader_ = &model_rows_->reader();
  });
}

absl::StatusOr<Table> FileUpload::Decode(const v1::Table& message) const {
  ASSIGN_OR_RETURN(Table table, DecodeTable(message, backend_.limits.table, rows_));
  if (beside_.rows() == 0) return table;
  if (rows_ + table.rows() > beside_.rows()) {
    return InvalidArgument("column '{}' has {} rows, but the file has more",
                           beside_.columns()[0].name, beside_.rows());
  }
  std::vector<Column> columns = table.columns();
  const Table more = beside_.Slice(rows_, table.rows());
  columns.insert(columns.end(), more.columns().begin(), more.columns().end());
  return table.WithColumns(std::move(columns));
}

absl::Status FileUpload::ForEach(TakeRows take) {
  return WithLines(WithFileFailures([&]() -> absl::Status {
    v1::Table message;
    v1::Table other;
    while (const std::optional<files::Chunk> chunk = reader_->Next()) {
      message.Clear();
      model_rows_ ? model_rows_->Fill(*chunk, message) : files::FillTable(*chunk, message);
      Rows rows{.kept = chunk->kept};
      ASSIGN_OR_RETURN(rows.table, Decode(message));
      if (model_rows_) {
        rows.kept_columns = model_rows_->kept_names();
        other.Clear();
        model_rows_->FillForCandidate(*chunk, other);
        ASSIGN_OR_RETURN(rows.candidate_table,
                         model_rows_->forms_differ() ? Decode(other) : rows.table);
      }
      RETURN_IF_ERROR(take(rows));
      rows_ += chunk->rows;
    }
    // Only the stream's end shows that the upload is whole, and gzip may be followed by padding.
    while (part_ != nullptr) RETURN_IF_ERROR(Advance());
    call_.Release();
    if (rows_ >= beside_.rows()) return absl::OkStatus();
    return InvalidArgument("column '{}' has {} rows, but the file has {}",
                           beside_.columns()[0].name, beside_.rows(), rows_);
  }));
}

absl::Status FileUpload::WithLines(const absl::Status& status) const {
  std::vector<Fault> faults = FaultsOf(status);
  for (Fault& fault : faults) {
    const std::string place = reader_->WhereIsRow(static_cast<int64_t>(fault.row));
    if (!place.empty()) fault.cause = place + ": " + fault.cause;
  }
  return faults.empty() ? status : StatusOf(faults);
}

void FileUpload::AddWarnings(WarningMessages* messages) const {
  // A file may have a warning for each of very many columns.
  constexpr size_t kMostWarnings = 100;
  Warnings warnings;
  for (const Fault& fault : reader_->warnings()) {
    if (warnings.size() == kMostWarnings) break;
    warnings.push_back({.reason = static_cast<WarningReason>(v1::WARNING_REASON_FILE),
                        .message = fault.cause,
                        .columns = fault.columns,
                        .remedies = fault.remedies});
  }
  EncodeWarnings(warnings, messages);
}

}  // namespace linserve::server
