#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "core/base/fault.h"
#include "linserve/v1/warning.pb.h"

namespace linserve::files {

// How the user gives a flag: as `--decimal-mark comma`, or as `decimal-mark=comma`.
enum class Syntax { kCommandLine, kQuery };

// A report, with each remedy's field of the API worded as the flag that sets it. Several faults
// take a line each.
std::string Advice(const Fault& fault, Syntax syntax = Syntax::kCommandLine);
std::string Advice(std::span<const Fault> faults, Syntax syntax = Syntax::kCommandLine);
std::string Advice(const v1::Fault& fault);
std::string Advice(const v1::Warning& warning, Syntax syntax = Syntax::kCommandLine);

// The same for a failed call, from its message and its trailer of details. `locate` gives the place
// of a row in the user's file, or nothing.
using RowLocator = std::function<std::string(int64_t row)>;
std::string Advice(const std::string& message, const std::string& details,
                   const RowLocator& locate);

}  // namespace linserve::files
