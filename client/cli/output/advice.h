#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "linserve/v1/warning.pb.h"

namespace linserve::cli {

// What the server reports, with each remedy's field of the spec worded as the flag that sets it.
std::string Advice(const v1::Fault& fault);
std::string Advice(const v1::Warning& warning);

// The same for a failed call, from its message and its trailer of details. `locate` gives the place
// of a row in the user's file, or nothing.
using RowLocator = std::function<std::string(int64_t row)>;
std::string Advice(const std::string& message, const std::string& details,
                   const RowLocator& locate);

}  // namespace linserve::cli
