#include "files/flags/remedy_flag.h"

#include <google/protobuf/descriptor.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "files/flags/file_flags.h"
#include "files/flags/spec_flags.h"
#include "files/flags/spec_options.h"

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

}  // namespace

std::optional<RemedyFlag> FlagOf(const Remedy& remedy, const std::vector<std::string>& columns) {
  constexpr size_t kMostColumns = 20;
  if (remedy.field.empty()) return std::nullopt;
  const std::string name = FlagName(remedy);
  const std::optional<std::string> takes = ValueNameOf(name);
  if (!takes) return std::nullopt;
  RemedyFlag flag{.name = name, .value_name = *takes};
  if (takes->empty()) return flag;
  if (!remedy.value.empty() && remedy.field != "inputs.columns") {
    flag.values = FlagValues(remedy.value);
  } else if (takes->starts_with("COL") && columns.size() <= kMostColumns) {
    flag.values = columns;
  }
  return flag;
}

}  // namespace linserve::files
