#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/commands/binding.h"
#include "client/cli/commands/uploader.h"
#include "client/cli/output/console.h"
#include "linserve/v1/comparison.pb.h"

namespace linserve::cli {

template <typename Request>
Flag TieMarginFlag(Request& request) {
  return {"--tie-margin", "SHARE", "How much higher the error may be in a tie (default: 0.05)",
          [&request](const std::string& text) { request.set_tie_margin(NumberValue(text)); }};
}

// A file, read once for two versions. A column that they want in different forms is sent in both.
class ComparisonRows {
 public:
  ComparisonRows(const FileFlags& flags, const v1::ModelInfo& model, const v1::ModelInfo& candidate,
                 const std::string& weight);

  // Sends the file on a stream of comparison or promotion. `request` has the first message's
  // options.
  template <typename StreamRequest, typename Stream, typename Request>
  void Upload(Call& call, Stream& stream, Request request) {
    ProgressBar bar;
    Uploader<StreamRequest> uploader(call, stream);
    request.set_weight_column(weight_);
    for (; const std::optional<Chunk> chunk = reader_.Next(); request.Clear()) {
      FillTable(Select(*chunk, first_), *request.mutable_table());
      if (!second_.empty()) FillTable(Select(*chunk, second_), *request.mutable_candidate_table());
      StreamRequest message;
      message.mutable_request()->Swap(&request);
      if (!uploader.Send(std::move(message))) break;
      bar.Show("comparing", reader_.fraction_read(), std::to_string(reader_.rows_read()) + " rows");
    }
    uploader.Close();
  }

  // Fails unless the call succeeded, and then prints the warnings of the file and of the server.
  void Check(Connection& connection, const grpc::Status& status, const v1::CompareResponse& result);

 private:
  static Chunk Select(const Chunk& chunk, const std::vector<size_t>& columns);

  TableReader reader_;
  std::string weight_;
  // Positions among the reader's columns. Without a second table, the first serves both versions.
  std::vector<size_t> first_;
  std::vector<size_t> second_;
};

}  // namespace linserve::cli
