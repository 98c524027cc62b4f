#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace linserve::server {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

using LogFields = std::vector<std::pair<const char*, std::variant<std::string, int64_t, double>>>;

// Lines below this level are dropped. The default is kInfo.
void SetLogLevel(LogLevel level);
bool ShouldLog(LogLevel level);

// Writes one JSON object on one line of standard error: time, level, message and the fields.
void Log(LogLevel level, std::string_view message, const LogFields& fields = {});

}  // namespace linserve::server
