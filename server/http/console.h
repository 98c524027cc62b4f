#pragma once

#include <optional>
#include <string_view>

#include "server/http/exchange.h"

namespace linserve::server {

// The reply to a GET of one of the console's files. Empty for any other path.
std::optional<HttpReply> ConsoleFile(std::string_view path);

// The files of client/console, which the build puts into the program.
extern const std::string_view kConsolePage;
extern const std::string_view kConsoleStyle;
extern const std::string_view kConsoleScript;
extern const std::string_view kConsoleIcon;

}  // namespace linserve::server
