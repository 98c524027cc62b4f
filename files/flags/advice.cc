#include "files/flags/advice.h"

#include <fmt/format.h>

#include <cctype>
#include <optional>
#include <string_view>
#include <vector>

#include "files/flags/remedy_flag.h"
#include "files/read/number.h"
#include "files/text/names.h"
#include "linserve/v1/fault.pb.h"

namespace linserve::files {
namespace {

std::string PercentEncoded(const std::string& text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool plain =
        std::isalnum(c) != 0 || std::string_view("-_.,").find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// A flag with each of the values, or alone.
std::string Spelled(const std::string& flag, const std::vector<std::string>& values,
                    Syntax syntax) {
  std::string name = syntax == Syntax::kQuery ? flag.substr(2) : flag;
  std::vector<std::string> words;
  for (const std::string& value : values) {
    const bool plain =
        ParsePlainNumber(value) || value.find_first_not_of("0123456789,") == value.npos;
    words.push_back(syntax == Syntax::kQuery ? name + '=' + PercentEncoded(value)
                                             : name + ' ' + (plain ? value : ShellWord(value)));
  }
  if (words.empty()) return name;
  return fmt::to_string(fmt::join(words, syntax == Syntax::kQuery ? "&" : " "));
}

std::string Setting(const Remedy& remedy, const std::vector<std::string>& columns, Syntax syntax) {
  if (const std::optional<RemedyFlag> flag = FlagOf(remedy, columns))
    return Spelled(flag->name, flag->values, syntax);
  return fmt::format("{}{}{} in {}", remedy.field, remedy.value.empty() ? "" : ": ", remedy.value,
                     Spelled("--spec", {}, syntax));
}

template <typename Report>
Fault AsFault(const Report& report) {
  Fault fault{.cause = report.cause(),
              .columns = {report.columns().begin(), report.columns().end()}};
  for (const v1::Remedy& remedy : report.remedies()) {
    fault.remedies.push_back({remedy.advice(), remedy.field(), remedy.value()});
  }
  return fault;
}

}  // namespace

std::string Advice(const Fault& fault, Syntax syntax) {
  std::vector<Remedy> worded = fault.remedies;
  for (Remedy& remedy : worded) {
    if (!remedy.field.empty()) remedy = {remedy.advice, Setting(remedy, fault.columns, syntax)};
  }
  return Worded(fault.cause, worded);
}

std::string Advice(std::span<const Fault> faults, Syntax syntax) {
  std::vector<std::string> lines;
  for (const Fault& fault : faults) lines.push_back(Advice(fault, syntax));
  return fmt::to_string(fmt::join(lines, syntax == Syntax::kQuery ? "\n" : "\n  "));
}

std::string Advice(const v1::Fault& fault) { return Advice(AsFault(fault)); }

std::string Advice(const v1::Warning& warning, Syntax syntax) {
  if (warning.reason() == v1::WARNING_REASON_HEADER_IS_DATA) {  // only files have headers
    return fmt::format(
        "{} ({} or {})", warning.message(),
        Spelled("--columns", {}, syntax) + (syntax == Syntax::kQuery ? "=" : " ") + "NAME,NAME,...",
        Spelled("--no-header", {}, syntax));
  }
  return warning.remedies().empty() ? warning.message() : Advice(AsFault(warning), syntax);
}

std::string Advice(const std::string& message, const std::string& details,
                   const RowLocator& locate) {
  v1::ErrorStatus status;
  if (!status.ParseFromString(details)) return message;
  std::vector<std::string> lines;
  for (const v1::ErrorDetail& detail : status.details()) {
    v1::Fault fault;
    if (detail.type_url().ends_with("/linserve.v1.Fault") &&
        fault.ParseFromString(detail.value())) {
      const std::string place = locate ? locate(static_cast<int64_t>(fault.row())) : "";
      lines.push_back(place.empty() ? Advice(fault) : place + ": " + Advice(fault));
    }
  }
  return lines.empty() ? message : fmt::to_string(fmt::join(lines, "\n  "));
}

}  // namespace linserve::files
