#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <absl/functional/function_ref.h>

#include "files/bind/model_rows.h"
#include "linserve/v1/training.pb.h"
#include "server/api/requests.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {

// The rows of a file that a stream sends in parts. The reader's memory is reserved, and its work
// takes turns with other calls'. Open it once, then call ForEach once.
class FileUpload {
 public:
  // Gives the part after the last one, valid until the next call, or null at the stream's end.
  using NextPart = std::function<absl::StatusOr<const v1::FilePart*>()>;

  // Valid during one call of the function that takes them.
  struct Rows {
    Table table;
    Table candidate_table;  // the same, unless the candidate of a comparison needs other forms
    std::span<const std::string> kept_columns;
    std::span<const std::string> kept;  // row after row
  };
  using TakeRows = absl::FunctionRef<absl::Status(const Rows&)>;

  // `first`, and whatever `next` refers to, must last until ForEach returns.
  FileUpload(Backend& backend, Call& call, const v1::FilePart& first, NextPart next);

  // As files::OpenForTraining, which changes the request. `like` may be null.
  absl::Status OpenForTraining(const Version* like, v1::TrainRequest& request);
  absl::Status OpenForModels(files::Purpose purpose, const Version& model,
                             const Version* candidate = nullptr);
  // Reads the file, and with it the stream, to the end.
  absl::Status ForEach(TakeRows take);

  // An error about rows of the file, with the line of each.
  absl::Status WithLines(const absl::Status& status) const;
  void AddWarnings(WarningMessages* messages) const;

 private:
  absl::Status Open(MemoryBudget& budget, absl::FunctionRef<void(files::Source)> open);
  absl::Status Advance();
  absl::Status BeginStep();
  absl::StatusOr<Table> Decode(const v1::Table& message) const;
  std::vector<std::string> NamesBeside() const;

  Backend& backend_;
  Call& call_;
  const v1::FilePart& first_;
  NextPart next_;
  const v1::FilePart* part_;  // null once the stream has ended
  std::string_view unread_;   // of that part

  MemoryBudget* budget_ = nullptr;
  std::optional<MemoryBudget::Reservation> memory_;
  size_t reader_bytes_ = 0;
  size_t beside_bytes_ = 0;
  Table beside_;  // the columns that came beside the file
  size_t rows_ = 0;

  std::unique_ptr<files::TableReader> training_rows_;
  std::unique_ptr<files::ModelRows> model_rows_;
  files::TableReader* reader_ = nullptr;  // of one of those
};

// Runs `work`, and turns a failure of the reader or of a flag into an error.
absl::Status WithFileFailures(absl::FunctionRef<absl::Status()> work);

absl::Status NotAFilePart();

// The file that begins in `first`, on a stream whose messages each hold a request.
template <typename StreamRequest>
FileUpload FileOnStream(Backend& backend, Call& call, Stream& stream, const StreamRequest& first) {
  const auto message = std::make_shared<StreamRequest>();
  return {backend, call, first.request().file(),
          [&stream, &first, message]() -> absl::StatusOr<const v1::FilePart*> {
            ASSIGN_OR_RETURN(const bool more, stream.Read(message.get()));
            if (!more) return nullptr;
            RETURN_IF_ERROR(CheckSameModel(first.request().model(), message->request().model()));
            if (!message->request().has_file()) return NotAFilePart();
            return &message->request().file();
          }};
}

}  // namespace linserve::server
