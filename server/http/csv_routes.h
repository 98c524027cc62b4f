#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/progress_board.h"
#include "server/http/route.h"

// POST /csv/NAME/train, /predict and /evaluate. The body is a file, and the query holds the command
// line's flags. Each is a call of the streaming method, with that method's role and scope.
// POST /csv/columns names a file's columns as `train` would read them, and /csv/progress?id=ID
// tells how far the caller's training with that X-Request-Id has come.
namespace linserve::server {

bool IsCsvPath(std::string_view path);

// Empty if the path names no such call. A reply of predictions is reserved in `memory`.
std::optional<Route> FindCsvRoute(const std::vector<Method>& methods, const HttpRequest& request,
                                  MemoryBudget& memory, ProgressBoard& board);

// The body of an error, as Connect has it. Its message words the remedies as parameters of the
// query, and each detail lists them under `parameters`, with null for a remedy that has none.
std::string CsvError(Outcome outcome);

}  // namespace linserve::server
