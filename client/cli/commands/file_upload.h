#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "client/cli/commands/uploader.h"
#include "client/cli/output/console.h"
#include "files/bind/model_rows.h"

namespace linserve::cli {

// Sends a file's rows on a stream whose messages each hold a request. `request` has the first
// message's options.
template <typename StreamRequest, typename Stream, typename Request>
void UploadRows(ModelRows& rows, Call& call, Stream& stream, Request request,
                std::string_view label, const TableReader::Observer& observe = nullptr) {
  ProgressBar bar;
  Uploader<StreamRequest> uploader(call, stream);
  TableReader& reader = rows.reader();
  for (; const std::optional<Chunk> chunk = reader.Next(observe); request.Clear()) {
    rows.Fill(*chunk, *request.mutable_table());
    if constexpr (requires { request.candidate_table(); }) {
      if (rows.forms_differ()) rows.FillForCandidate(*chunk, *request.mutable_candidate_table());
    }
    StreamRequest message;
    message.mutable_request()->Swap(&request);
    if (!uploader.Send(std::move(message))) break;
    bar.Show(label, reader.fraction_read(), std::to_string(reader.rows_read()) + " rows");
  }
  uploader.Close();
}

// Fails unless the call that took a file's rows succeeded, and then prints the file's warnings.
inline void CheckUpload(Connection& connection, const grpc::Status& status,
                        const TableReader& reader, const std::string& model = "") {
  connection.Check(status, model, [&](int64_t row) { return reader.WhereIsRow(row); });
  for (const Fault& warning : reader.warnings()) Warn(Advice(warning));
}

}  // namespace linserve::cli
