#pragma once

#include <cstddef>

namespace linserve {

// The largest problem that training takes on. A refusal names the server's flag for the limit:
// --max-features, --max-classes or --max-levels.
struct Limits {
  size_t features = 50'000'000;
  size_t classes = 10'000;
  size_t levels = 5'000'000;  // in one column
};

}  // namespace linserve
