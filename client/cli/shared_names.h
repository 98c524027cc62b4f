#pragma once

// The command line is mostly a front for files/, so it uses that library's names as its own.

namespace linserve::files {}

namespace linserve::cli {
using namespace files;
}  // namespace linserve::cli
