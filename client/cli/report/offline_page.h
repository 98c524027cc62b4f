#pragma once

#include <string_view>

namespace linserve::cli {

// The page, with its scripts and styles inside it, before and after its data.
extern const std::string_view kPageHead;
extern const std::string_view kPageTail;

}  // namespace linserve::cli
