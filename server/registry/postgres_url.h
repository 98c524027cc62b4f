#pragma once

#include <string>

#include "core/base/status.h"

namespace linserve::server {

// Refuses what is no PostgreSQL URL, and any URL in which libpq could take a part of the password
// for a host, port, user or database, since its errors quote those. The error quotes nothing.
absl::Status CheckPostgresUrl(const std::string& url);

// Whether a URL that passed that check names several servers.
bool NamesSeveralHosts(const std::string& url);

}  // namespace linserve::server
