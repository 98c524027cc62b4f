#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "core/train/train.h"
#include "server/codec/model_file.h"

namespace linserve::server {

// Matches an absl::Status.
MATCHER_P2(FailsWith, code, text, "") {
  return arg.code() == code && std::string(arg.message()).find(text) != std::string::npos;
}

// A fit of y = slope * x.
inline StoredModel LineModel(double slope) {
  const Table table =
      Table::Create({{"x", Numbers{std::vector<double>{0, 1, 2, 3}}},
                     {"y", Numbers{std::vector<double>{0, slope, 2 * slope, 3 * slope}}}})
          .value();
  const Spec spec{.targets = {"y"}, .task = Task::kRegression, .penalty = {{0}}};
  return {Train(table, spec).value(), {1'700'000'000'000'000, {{"owner", "me"}}, "abc"}};
}

}  // namespace linserve::server
