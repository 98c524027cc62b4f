#include "client/cli/output/advice.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "client/cli/commands/file_flags.h"
#include "client/cli/commands/spec_flags.h"
#include "client/cli/read/number.h"
#include "client/cli/text/names.h"

namespace linserve::cli {
namespace {

using ColumnNames = google::protobuf::RepeatedPtrField<std::string>;

std::string Dashed(std::string name) {
  for (char& c : name) c = c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return name;
}

// A flag has the name of its field, as --l1-ratio has of penalty.l1_ratio, but for these.
std::string FlagName(const v1::Remedy& remedy) {
  const std::map<std::string, std::string> others = {{"COLUMN_TYPE_CATEGORY", "--categorical"},
                                                     {"COLUMN_TYPE_NUMBER", "--number"},
                                                     {"COLUMN_TYPE_TEXT", "--text"},
                                                     {"COLUMN_TYPE_TIMESTAMP", "--timestamp"},
                                                     {"inputs.missing_markers", "--missing"},
                                                     {"loss.kind", "--loss"},
                                                     {"penalty.lambdas", "--lambda"},
                                                     {"targets", "--target"},
                                                     {"validation.group_column", "--group-by"},
                                                     {"validation.time_column", "--order-by"},
                                                     {"weight_column", "--weight"},
                                                     {"word_vectors", "--vectors"}};
  const std::string& field = remedy.field();
  const auto other = others.find(field == "inputs.columns" ? remedy.value() : field);
  return other != others.end() ? other->second : "--" + Dashed(field.substr(field.rfind('.') + 1));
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

// MULTICLASS_ONE_VS_ALL is one-vs-all.
std::string FlagValue(const std::string& value) {
  const auto* known = google::protobuf::DescriptorPool::generated_pool()->FindEnumValueByName(
      "linserve.v1." + value);
  if (known == nullptr) return ParsePlainNumber(value) ? value : ShellWord(value);
  return Dashed(value.substr(known->type()->value(0)->name().rfind('_') + 1));
}

std::string Setting(const v1::Remedy& remedy, const ColumnNames& columns) {
  constexpr int kMostColumns = 20;
  std::string flag = FlagName(remedy);
  const std::optional<std::string> takes = ValueNameOf(flag);
  const std::string& value = remedy.value();
  if (!takes)
    return fmt::format("{}{}{} in --spec", remedy.field(), value.empty() ? "" : ": ", value);
  if (takes->empty()) return flag;
  if (!value.empty() && remedy.field() != "inputs.columns") return flag + ' ' + FlagValue(value);
  if (!takes->starts_with("COL") || columns.empty() || columns.size() > kMostColumns) return flag;
  std::vector<std::string> words;
  for (const std::string& column : columns) words.push_back(flag + ' ' + ShellWord(column));
  return fmt::to_string(fmt::join(words, " "));
}

template <typename Report>
std::string WithRemedies(const Report& report) {
  std::string text = report.cause();
  for (int i = 0; i < report.remedies_size(); ++i) {
    const v1::Remedy& remedy = report.remedies(i);
    text += (i == 0 ? "; " : i + 1 < report.remedies_size() ? ", " : " or ") + remedy.advice();
    if (!remedy.field().empty()) text += fmt::format(" ({})", Setting(remedy, report.columns()));
  }
  return text;
}

}  // namespace

std::string Advice(const v1::Fault& fault) { return WithRemedies(fault); }

std::string Advice(const v1::Warning& warning) {
  if (warning.reason() == v1::WARNING_REASON_HEADER_IS_DATA) {  // only files have headers
    return warning.message() + " (--columns NAME,NAME,... or --no-header)";
  }
  return warning.remedies().empty() ? warning.message() : WithRemedies(warning);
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

}  // namespace linserve::cli
