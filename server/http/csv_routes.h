#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/http/route.h"

// POST /csv/NAME/train, /predict and /evaluate. The body is a file, and the query holds the command
// line's flags. Each is a call of the streaming method, with that method's role and scope.
namespace linserve::server {

bool IsCsvPath(std::string_view path);

// Empty if the path names no such call. A reply of predictions is reserved in `memory`.
std::optional<Route> FindCsvRoute(const std::vector<Method>& methods, const HttpRequest& request,
                                  MemoryBudget& memory);

// Words the remedies of an error as parameters of the query.
void WordForQuery(Outcome& outcome);

}  // namespace linserve::server
