#include "server/http/console.h"

#include <string>

namespace linserve::server {
namespace {

// The page may load its own files and call its own server. No text can become markup or script.
constexpr const char* kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

HttpReply FileReply(const std::string& type, std::string_view body) {
  return {.content_type = type + "; charset=utf-8",
          .body = std::string(body),
          .headers = {{"Cache-Control", "no-cache"},
                      {"Content-Security-Policy", kConsolePolicy},
                      {"Cross-Origin-Resource-Policy", "same-origin"},
                      {"Referrer-Policy", "same-origin"}}};
}

}  // namespace

std::optional<HttpReply> ConsoleFile(std::string_view path) {
  if (path == "/ui/") return FileReply("text/html", kConsolePage);
  if (path == "/ui/console.css") return FileReply("text/css", kConsoleStyle);
  if (path == "/ui/console.js") return FileReply("text/javascript", kConsoleScript);
  if (path == "/ui/icon.svg") return FileReply("image/svg+xml", kConsoleIcon);
  if (path != "/ui") return std::nullopt;
  // Addresses are relative throughout, so that a proxy may serve it all under a prefix.
  return HttpReply{.status = 308, .content_type = "text/plain", .headers = {{"Location", "ui/"}}};
}

}  // namespace linserve::server
