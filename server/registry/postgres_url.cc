#include "server/registry/postgres_url.h"

#include <memory>
#include <string_view>

#include <libpq-fe.h>

namespace linserve::server {

absl::Status CheckPostgresUrl(const std::string& url) {
  absl::Status refusal = InvalidArgument(
      "--store needs a URL such as postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=require, "
      "with libpq's parameters, and with any of @ / ? & % in a name or password percent-encoded");
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) return refusal;
  const std::string_view rest = std::string_view(url).substr(url.find("//") + 2);
  const size_t last_at = rest.rfind('@');
  if (last_at != std::string_view::npos && last_at != rest.find_first_of("@/?")) return refusal;

  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options) return refusal;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr || std::string_view(option->keyword) != "port") continue;
    // USER:PASSWORD without a host reads as HOST:PORT.
    if (std::string_view(option->val).find_first_not_of("0123456789,") != std::string_view::npos) {
      return refusal;
    }
  }
  return absl::OkStatus();
}

bool NamesSeveralHosts(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
    if (option->val == nullptr || !std::string_view(option->keyword).starts_with("host")) continue;
    if (std::string_view(option->val).find(',') != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace linserve::server
