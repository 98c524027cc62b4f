#pragma once

#include <functional>
#include <string>
#include <vector>

#include "files/flags/flag.h"
#include "linserve/v1/spec.pb.h"

namespace linserve::files {

// The flags that say what to fit. They overwrite what --spec gave.
struct SpecFlags {
  v1::Spec spec;
  std::vector<std::string> formulas;  // of --derive, which only the file's column names can split
  bool only_curves = false;
  // No handler opens a file, since the server runs them too. So the value of --spec is the JSON
  // itself, unless the command line makes it a path.
  std::string vectors_path;
  std::function<std::string(const std::string&)> spec_json = std::identity();

  std::vector<FlagGroup> Groups();
};

// --weights-are, for a command that measures errors.
Flag WeightMeaningFlag(const std::function<void(v1::WeightMeaning)>& set);

template <typename Request>
Flag TieMarginFlag(Request& request) {
  return {"--tie-margin", "SHARE", "How much higher the error may be in a tie (default: 0.05)",
          [&request](const std::string& text) { request.set_tie_margin(NumberValue(text)); }};
}

// How an evaluation, a comparison or a promotion weighs and groups its rows.
template <typename Request>
FlagGroup SamplingFlags(Request& request) {
  return {"Weights and groups",
          {{"--weight", "COL", "A column of row weights (default: training's)",
            Store(*request.mutable_weight_column())},
           WeightMeaningFlag([&request](auto meaning) { request.set_weights_are(meaning); }),
           {"--plain-rows", "", "Ignore the columns that were training's weights and groups",
            [&request] { request.set_plain_rows(true); }}}};
}

// --threshold and --cost.
std::vector<Flag> DecisionFlags(const std::function<v1::Decision&()>& decision);

}  // namespace linserve::files
