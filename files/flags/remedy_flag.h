#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fault.h"

namespace linserve::files {

// The flag of `train` that carries a remedy out.
struct RemedyFlag {
  std::string name;                 // with its dashes
  std::string value_name;           // what it takes, such as "COL"; empty for a switch
  std::vector<std::string> values;  // empty where the user must choose
};

// `columns` are those of the remedy's fault. Empty where no flag sets the remedy's field.
std::optional<RemedyFlag> FlagOf(const Remedy& remedy, const std::vector<std::string>& columns);

}  // namespace linserve::files
