#pragma once

#include <cstdint>

// Counts the bytes that the whole program holds from malloc, by standing in for it.
namespace linserve::heap {

// False under a sanitizer, which brings its own malloc. All counts are then zero.
bool Measured();

int64_t InUse();
// The most that was in use since the last call.
int64_t TakePeak();

}  // namespace linserve::heap
