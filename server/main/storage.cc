#include "server/main/storage.h"

#include "server/log/log.h"
#include "server/registry/postgres_store.h"
#include "server/registry/sqlite_store.h"
#include "server/registry/store_copy.h"

namespace linserve::server {

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const Settings& settings) {
  if (!settings.models.empty()) {
    if (settings.store.empty()) return OpenMemoryStore();
    return InvalidArgument("--models serves a folder in place of a registry, so leave out --store");
  }
  if (!settings.store.empty()) return OpenPostgresStore(settings.store);
  return settings.in_memory ? OpenMemoryStore() : OpenSqliteStore(settings.data_dir);
}

std::string StoreName(const Settings& settings) {
  if (!settings.models.empty()) return std::filesystem::absolute(settings.models).string();
  return settings.store.empty() ? std::filesystem::absolute(settings.data_dir).string()
                                : "postgresql";
}

absl::Status BackUp(const Settings& settings) {
  if (settings.store.empty()) return BackUpSqliteStore(settings.data_dir, settings.backup);
  return InvalidArgument("--backup copies a data folder; back up a --store with pg_dump");
}

absl::Status CopyToStore(const Settings& settings) {
  if (settings.store.empty()) return InvalidArgument("--copy-to-store needs --store");
  if (!HoldsSqliteStore(settings.data_dir)) {
    return InvalidArgument("there is no registry in {}; check --data-dir", settings.data_dir);
  }
  // This locks the folder, so no server can acknowledge a change that the copy would miss.
  ASSIGN_OR_RETURN(const auto from, OpenSqliteStore(settings.data_dir));
  ASSIGN_OR_RETURN(const auto to, OpenPostgresStore(settings.store));
  ASSIGN_OR_RETURN(const int64_t versions, CopyStore(*from, *to));
  Log(LogLevel::kInfo, "copied", {{"versions", versions}});
  return absl::OkStatus();
}

}  // namespace linserve::server
