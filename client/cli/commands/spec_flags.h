#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "linserve/v1/spec.pb.h"

namespace linserve::cli {

// The flags that say what to fit. They overwrite what --spec gave.
struct SpecFlags {
  v1::Spec spec;
  std::vector<std::string> formulas;  // of --derive, which only the file's column names can split
  std::string vectors_path;

  std::vector<FlagGroup> Groups();
};

// --threshold and --cost.
std::vector<Flag> DecisionFlags(const std::function<v1::Decision&()>& decision);

}  // namespace linserve::cli
