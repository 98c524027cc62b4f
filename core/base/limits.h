#pragma once

#include <cstddef>

namespace linserve {

// The largest problem that training takes on. Each limit has a ProblemReason, by which the server
// adds the name of its own setting.
struct Limits {
  size_t features = 50'000'000;
  size_t classes = 10'000;
  size_t levels = 5'000'000;  // in one column
};

}  // namespace linserve
