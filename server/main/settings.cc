#include "server/main/settings.h"

#include <algorithm>
#include <fstream>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "server/main/machine.h"
#include "server/resources/capacity.h"

namespace linserve::server {
namespace {

constexpr size_t kNoBound = size_t{1} << 50;

std::string RefuseEmpty(const std::string& path) { return path.empty() ? "the path is empty" : ""; }

std::string RefuseUrl(const std::string& path) {
  return path.find("://") == std::string::npos ? "" : "this needs a folder; a URL goes in --store";
}

// The parsers quote what they cannot use, such as the URL after a misspelt --store.
std::string WithoutUrls(const CLI::App* app, const CLI::Error& error) {
  const std::string message = CLI::FailureMessage::simple(app, error);
  const size_t url = message.find("://");
  return url == std::string::npos ? message : message.substr(0, url) + "://...\n";
}

// Adds options under one heading of the help, each with its environment variable.
class Group {
 public:
  Group(CLI::App& app, const char* heading) : app_(app), heading_(heading) {}

  CLI::Option* Text(const char* name, std::string& value, const char* form, const char* help) {
    return Adopt(app_.add_option(name, value, help))->type_name(form)->capture_default_str();
  }

  // An empty path is an error, so that an unset shell variable cannot turn a safeguard off.
  void File(const char* name, std::string& path, const char* help) {
    Text(name, path, "FILE", help)->check(RefuseEmpty);
  }

  template <typename Number>
  void Count(const char* name, Number& value, int64_t least, int64_t most, const char* help) {
    Adopt(app_.add_option(name, value, help))
        ->check(CLI::Range(least, most).description(""))
        ->type_name("N")
        ->capture_default_str();
  }

  void Bytes(const char* name, size_t& value, int64_t most, const char* help) {
    Adopt(app_.add_option(name, value, help))
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->check(CLI::Range(int64_t{1}, most).description(""))
        ->type_name("SIZE")
        ->default_str(fmt::format("{}MiB", value >> 20));
  }

  CLI::Option* Adopt(CLI::Option* option) {
    const std::string name = absl::StrReplaceAll(option->get_lnames().front(), {{"-", "_"}});
    return option->group(heading_)->envname("LINSERVE_" + absl::AsciiStrToUpper(name));
  }

 private:
  CLI::App& app_;
  const char* heading_;
};

void AddServingOptions(CLI::App& app, Settings& settings) {
  Group group(app, "Serving");
  group.Text("--listen", settings.listen, "HOST:PORT", "Where to serve gRPC; or unix:PATH");
  group.Text("--http-listen", settings.http_listen, "HOST:PORT",
             "Where to serve JSON, health and metrics over HTTP");
  group.Text("--data-dir", settings.data_dir, "DIR", "The folder that holds the registry")
      ->check(RefuseUrl);
  group
      .Adopt(app.add_option("--store", settings.store, "A PostgreSQL database to hold it instead"))
      ->type_name("URL")
      ->check([](const std::string& url) { return url.empty() ? "the URL is empty" : ""; });
  group.Text("--models", settings.models, "DIR", "Serve the exported files in a folder, read-only")
      ->check(RefuseEmpty);
  group.Text("--health-socket", settings.health_socket, "FILE",
             "A Unix socket that serves only health, for --check-health");
  const std::map<std::string, LogLevel> levels = {{"debug", LogLevel::kDebug},
                                                  {"info", LogLevel::kInfo},
                                                  {"warning", LogLevel::kWarning},
                                                  {"error", LogLevel::kError}};
  const auto set_level = [levels, &settings](const std::string& name) {
    settings.log_level = levels.at(name);
  };
  group.Adopt(app.add_option_function<std::string>("--log-level", set_level, "What to log"))
      ->check(CLI::IsMember(levels))
      ->default_str("info");
  group.Count("--threads", settings.threads, 1, 4096,
              "Threads for fits and large predictions; by default the CPU quota");
  group.Count("--training-nice", settings.training_nice, 0, 19,
              "How far training yields to this server's calls");
  group.Count("--drain-seconds", settings.drain_seconds, 0, 86'400,
              "How long calls may go on after SIGTERM");
  group.Count("--drift-window-seconds", settings.limits.drift_window_seconds, 0, 31'536'000,
              "Each of the 24 windows in which traffic is counted; 0 counts none");
  group.Bytes("--model-cache-bytes", settings.model_cache_bytes, kNoBound,
              "Room in memory for versions that no alias points to");
}

void AddAccessOptions(CLI::App& app, Settings& settings) {
  Group group(app, "Access");
  group.File("--tokens", settings.tokens, "Lines of ROLE TOKEN, read again when they change");
  group.File("--default-tokens", settings.default_tokens,
             "Made with one admin token, and used, where no other access control is set");
  group.File("--tls-cert", settings.tls.certificate, "The server's certificate chain");
  group.File("--tls-key", settings.tls.key, "Its private key");
  group.File("--tls-client-ca", settings.tls.client_ca,
             "Callers need a certificate signed by this");
  group.Adopt(app.add_flag("--no-auth", settings.no_auth,
                           "Allow listening beyond loopback with no authentication"));
}

void AddLimitOptions(CLI::App& app, ServerLimits& limits) {
  Group group(app, "Limits");
  group.Bytes("--max-message-bytes", limits.message_bytes, 1 << 30, "One message, uncompressed");
  group.Count("--max-columns", limits.table.columns, 1, kNoBound, "Columns in a table");
  group.Bytes("--max-cell-bytes", limits.table.cell_bytes, kNoBound, "One string cell");
  group.Count("--max-features", limits.model.features, 1, kNoBound, "Features in a model");
  group.Count("--max-classes", limits.model.classes, 2, kNoBound, "Classes in a model");
  group.Count("--max-levels", limits.model.levels, 1, kNoBound, "Levels in a category");
  group.Count("--max-streams", limits.streams, 1, 65'536, "Open streams and Train calls");
  group.Count("--stream-idle-seconds", limits.stream_idle_seconds, 1, 31'536'000,
              "How long a stream may wait for its caller");
  group.Count("--max-trainings", limits.trainings, 1, 4096, "Fits that run at once");
  group.Count("--max-queued-trainings", limits.queued_trainings, 0, 65'536, "Fits that may wait");
  group.Bytes("--max-memory", limits.memory, kNoBound,
              "The whole process; by default the container's limit, or all of RAM");
  group.Bytes("--max-training-memory", limits.training_memory, kNoBound,
              "All uploads, fits and evaluations together; by default 3/4 of --max-memory");
}

// Each of the memory limits that was not given follows the others.
void SettleMemory(const CLI::App& app, Settings& settings) {
  ServerLimits& limits = settings.limits;
  if (app.count("--max-training-memory") == 0) {
    limits.training_memory = Capacity::Reservable(limits.memory);
    // A quarter of a small limit is less than the server itself takes during a long fit. No share
    // could keep a limit below that.
    constexpr size_t kOwnBytes = size_t{48} << 20;
    if (limits.memory > kOwnBytes) {
      limits.training_memory =
          std::clamp(limits.memory - kOwnBytes, limits.memory / 2, limits.training_memory);
    }
  } else if (app.count("--max-memory") == 0) {
    limits.memory = std::max(limits.memory, (limits.training_memory / 3 + 1) * 4);
  }
  if (app.count("--model-cache-bytes") == 0) {
    settings.model_cache_bytes = std::min(settings.model_cache_bytes, limits.memory / 8);
  }
}

nlohmann::json ReadConfigFile(const std::string& path) {
  try {
    std::ifstream file(path);
    nlohmann::json config = nlohmann::json::parse(file);
    if (config.is_object()) return config;
  } catch (const nlohmann::json::exception& error) {
    throw CLI::ValidationError(path, error.what());
  }
  throw CLI::ValidationError(path, "the file must hold one JSON object");
}

// Gives each option that neither a flag nor the environment set the file's value.
void ApplyConfigFile(CLI::App& app, const std::string& path) {
  const nlohmann::json config = ReadConfigFile(path);
  for (const auto& [key, value] : config.items()) {
    CLI::Option* option = app.get_option_no_throw("--" + key);
    if (option == nullptr || option->get_envname().empty() || key == "config") {
      throw CLI::ValidationError(
          path, fmt::format("'{}' is not a setting; keys are flags without the leading --", key));
    }
    if (value.is_structured() || value.is_null()) {
      throw CLI::ValidationError(path, fmt::format("'{}' needs a string, number or boolean", key));
    }
    if (option->count() > 0) continue;
    option->add_result(value.is_string() ? value.get<std::string>() : value.dump());
    option->run_callback();
  }
}

Settings DefaultsForThisMachine() {
  const Machine machine = ThisMachine();
  Settings settings;
  settings.threads = machine.cores;
  settings.limits.memory = machine.memory;
  settings.limits.training_memory = Capacity::Reservable(machine.memory);
  return settings;
}

}  // namespace

absl::StatusOr<Settings> ReadEngineSettings(std::vector<std::string> flags) {
  Settings settings = DefaultsForThisMachine();
  settings.log_level = LogLevel::kError;
  CLI::App app;
  AddServingOptions(app, settings);
  AddLimitOptions(app, settings.limits);
  for (CLI::Option* option : app.get_options()) option->envname("");
  try {
    app.parse(flags);
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(WithoutUrls(&app, error));
  }
  SettleMemory(app, settings);
  settings.in_memory = app.count("--data-dir") == 0;
  return settings;
}

std::variant<Settings, int> ReadSettings(int argc, const char* const* argv) {
  Settings settings = DefaultsForThisMachine();
  CLI::App app("Trains, stores, serves and evaluates linear models over gRPC.", "linserve-server");
  app.set_version_flag("--version", "linserve-server " LINSERVE_VERSION);
  app.get_formatter()->column_width(40);
  app.failure_message(WithoutUrls);
  std::string config;
  Group(app, "Options")
      .Text("--config", config, "FILE", "Settings as a JSON object; flags and variables win")
      ->check(CLI::ExistingFile.description(""));
  app.add_flag("--check-health", settings.check_health,
               "Ask the server behind --health-socket, and exit with 0 if it is serving");
  app.add_option("--backup", settings.backup,
                 "Copy the registry in --data-dir, which may be in use, to a new file, and exit")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  app.add_flag("--copy-to-store", settings.copy_to_store,
               "Copy the registry in --data-dir into an empty --store, and exit");
  app.add_flag("--show-token", settings.show_token,
               "Print the first admin token of the tokens file, and exit");
  AddServingOptions(app, settings);
  AddAccessOptions(app, settings);
  AddLimitOptions(app, settings.limits);
  try {
    app.parse(argc, argv);
    if (!config.empty()) ApplyConfigFile(app, config);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  SettleMemory(app, settings);
  if (settings.tokens.empty() && settings.tls.client_ca.empty() && !settings.no_auth) {
    settings.tokens = settings.default_tokens;
  }
  return settings;
}

}  // namespace linserve::server
