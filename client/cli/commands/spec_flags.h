#pragma once

#include <functional>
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

// --weights-are, for a command that measures errors.
Flag WeightMeaningFlag(const std::function<void(v1::WeightMeaning)>& set);

// --threshold and --cost.
std::vector<Flag> DecisionFlags(const std::function<v1::Decision&()>& decision);

}  // namespace linserve::cli
