#pragma once

#include "server/main/settings.h"
#include "server/net/listen_address.h"

namespace linserve::server {

// Refuses an address beyond loopback that anyone could call, unless --no-auth says that is meant.
absl::Status CheckExposure(const ListenAddress& address, const Settings& settings);

// Makes the --default-tokens file, if it is in use and absent.
absl::Status MakeDefaultTokens(const Settings& settings);

absl::Status ShowToken(const Settings& settings);

}  // namespace linserve::server
