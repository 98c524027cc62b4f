#include "client/cli/commands/prediction_stream.h"

#include <future>

#include "client/cli/commands/uploader.h"
#include "files/bind/chunk_table.h"
#include "files/text/failure.h"

namespace linserve::cli {

void StreamPredictions(Connection& connection, const v1::PredictRequest& first,
                       const std::function<std::optional<Chunk>()>& next,
                       const std::function<void(v1::PredictResponse&)>& answer) {
  Call call(connection);
  const auto stream = connection.models().PredictStream(call.context());
  std::future<size_t> rows_sent = std::async(std::launch::async, [&] {
    Uploader<v1::PredictStreamRequest> uploader(call, *stream);
    size_t rows = 0;
    while (const std::optional<Chunk> chunk = next()) {
      v1::PredictStreamRequest message;
      if (rows == 0) *message.mutable_request() = first;
      FillTable(*chunk, *message.mutable_request()->mutable_table());
      rows += chunk->rows;
      if (!uploader.Send(std::move(message))) break;
    }
    uploader.Close();
    return rows;
  });

  size_t rows_answered = 0;
  try {
    for (v1::PredictStreamResponse reply; stream->Read(&reply);) {
      rows_answered += reply.response().row_count();
      answer(*reply.mutable_response());
    }
  } catch (...) {
    call.context()->TryCancel();  // frees the writer
    throw;
  }
  // A fault in the file comes first: the call's own status would only say "cancelled".
  const size_t rows = rows_sent.get();
  connection.Check(stream->Finish(), first.model());
  if (rows_answered != rows) Fail("the server answered {} of {} rows", rows_answered, rows);
}

}  // namespace linserve::cli
