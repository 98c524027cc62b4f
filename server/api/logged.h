#pragma once

#include <absl/functional/function_ref.h>

#include "server/api/backend.h"
#include "server/api/call.h"
#include "server/live/logged_rows.h"

namespace linserve::server {

// What a call that takes `logged` needs of the first version's log: the rows that have the inputs
// and targets of all the versions.
absl::StatusOr<LoggedQuery> QueryFor(const Call& call, const v1::LogRange& range,
                                     std::vector<const Version*> versions);

// ReadLoggedRows, within the call's memory.
absl::StatusOr<v1::LoggedSpan> TakeLoggedRows(Backend& backend, Call& call,
                                              const LoggedQuery& query,
                                              absl::FunctionRef<absl::Status(const Table&)> take,
                                              Warnings& warnings);

// The `needed` columns of logged rows, for training like `model` with `spec`, each in one type
// whichever client sent it. Those that the spec only names are there without values.
absl::StatusOr<Table> ForTraining(const Table& rows, const Model& model, const Spec& spec,
                                  std::span<const std::string> needed);

// A stream that names the log sends no rows of its own.
template <typename StreamRequest>
absl::Status RequireEnd(Stream& stream) {
  StreamRequest message;
  ASSIGN_OR_RETURN(const bool more, stream.Read(&message));
  return more ? InvalidArgument("a stream that names the log has only one message")
              : absl::OkStatus();
}

}  // namespace linserve::server
