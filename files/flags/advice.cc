#include "files/flags/advice.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <optional>
#include <string_view>
#include <vector>

#include "files/flags/file_flags.h"
#include "files/flags/spec_flags.h"
#include "files/flags/spec_options.h"
#include "files/read/number.h"
#include "files/text/names.h"

namespace linserve::files {
namespace {

std::string Dashed(std::string name) {
  for (char& c : name) c = c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return name;
}

// The flag of a spec's field. Any other field has a flag of its own name, or none.
std::string FlagName(const Remedy& remedy) {
  const std::string& field = remedy.field;
  const SpecOption* option = OptionAt(field == "inputs.columns" ? remedy.value : field);
  return option != nullptr ? option->flag : "--" + Dashed(field.substr(field.rfind('.') + 1));
}

// What the flag of `train` takes, such as "COL", if there is such a flag.
std::optional<std::string> ValueNameOf(const std::string& name) {
  SpecFlags spec;
  FileFlags file;
  std::vector<FlagGroup> groups = spec.Groups();
  groups.push_back(file.Group());
  for (const FlagGroup& group : groups) {
    const auto flag = std::ranges::find(group.flags, name, &Flag::name);
    if (flag != group.flags.end()) return flag->value_name;
  }
  return std::nullopt;
}

// The values that a remedy sets. MULTICLASS_ONE_VS_ALL is one-vs-all.
std::vector<std::string> FlagValues(const std::string& value) {
  const auto list = nlohmann::json::parse(value, nullptr, /*allow_exceptions=*/false);
  if (list.is_array() && std::ranges::all_of(list, &nlohmann::json::is_string)) return list;
  const auto* known = google::protobuf::DescriptorPool::generated_pool()->FindEnumValueByName(
      "linserve.v1." + value);
  if (known == nullptr) return {value};
  return {Dashed(value.substr(known->type()->value(0)->name().rfind('_') + 1))};
}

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
  constexpr size_t kMostColumns = 20;
  const std::string flag = FlagName(remedy);
  const std::optional<std::string> takes = ValueNameOf(flag);
  const std::string& value = remedy.value;
  if (!takes) {
    return fmt::format("{}{}{} in {}", remedy.field, value.empty() ? "" : ": ", value,
                       Spelled("--spec", {}, syntax));
  }
  if (takes->empty()) return Spelled(flag, {}, syntax);
  if (!value.empty() && remedy.field != "inputs.columns")
    return Spelled(flag, FlagValues(value), syntax);
  const bool named = takes->starts_with("COL") && columns.size() <= kMostColumns;
  return Spelled(flag, named ? columns : std::vector<std::string>(), syntax);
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
