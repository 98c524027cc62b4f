#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "server/api/limits.h"
#include "server/api/tls_files.h"
#include "server/log/log.h"

namespace linserve::server {

// What the flags, the environment and the configuration file ask for.
struct Settings {
  std::string listen = "127.0.0.1:50051";
  std::string http_listen;  // empty: no HTTP
  std::string data_dir = "linserve-data";
  bool in_memory = false;  // an engine that was given no folder
  std::string store;       // a URL, which may hold a password
  std::string models;      // a folder to serve in place of a registry
  std::string health_socket;
  LogLevel log_level = LogLevel::kInfo;
  size_t threads = 1;
  int training_nice = 10;
  size_t drain_seconds = 25;
  size_t model_cache_bytes = size_t{256} << 20;
  ServerLimits limits;
  std::string tokens;          // the file
  std::string default_tokens;  // the file that is made and used where no access control is set
  TlsFiles tls;
  bool no_auth = false;

  // Jobs to do in place of serving.
  bool check_health = false;
  bool copy_to_store = false;
  bool show_token = false;
  std::string backup;  // the file
};

// The settings, or the exit code after help, the version or an error has been printed.
std::variant<Settings, int> ReadSettings(int argc, const char* const* argv);

// The settings of an engine inside another program, which the environment does not reach.
absl::StatusOr<Settings> ReadEngineSettings(std::vector<std::string> flags);

}  // namespace linserve::server
