#pragma once

#include <memory>
#include <string>

#include "server/registry/store.h"

namespace linserve::server {

// Opens the registry in the schema `linserve` of the database at a postgresql:// URL, and makes its
// tables if need be. Any number of servers may do so at once. No error quotes the password.
absl::StatusOr<std::unique_ptr<Store>> OpenPostgresStore(const std::string& url);

}  // namespace linserve::server
