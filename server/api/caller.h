#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace linserve::server {

// What a caller may do. Each role includes those before it. disclosure.h says what each may learn.
enum class Role { kScore, kPredict, kMonitor, kTrain, kAdmin };

// What the callers of one name have used.
struct Usage {
  std::atomic<uint64_t> calls = 0;
  std::atomic<uint64_t> predicted_rows = 0;
  std::atomic<double> call_seconds = 0;
  std::atomic<double> training_seconds = 0;
  std::atomic<size_t> long_calls = 0;  // that are open now
};

// The holder of a token. By default it may see no model.
struct Caller {
  // Whether the token has a name of its own. Any other is known by its role, in brackets.
  bool named() const { return !name.empty() && !name.starts_with('('); }
  bool SeesAll() const { return std::ranges::count(scope, "*") > 0; }
  bool Sees(std::string_view model) const {
    return std::ranges::any_of(scope, [&](std::string_view pattern) {
      return pattern.ends_with('*') ? model.starts_with(pattern.substr(0, pattern.size() - 1))
                                    : model == pattern;
    });
  }

  std::string name;  // empty where the server has no tokens
  Role role = Role::kScore;
  std::vector<std::string> scope;  // models' names, each of which may end in *
  std::shared_ptr<Usage> usage = std::make_shared<Usage>();
};

}  // namespace linserve::server
