#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/data/unicode.h"

namespace linserve::files {

// Whether the bytes are UTF-8 without NULs.
bool IsText(std::string_view bytes);

// The text without the spaces and tabs around it.
inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

// The terminal columns that printable text takes.
size_t DisplayWidth(std::string_view text);

// The text with control characters, direction overrides and stray bytes spelled out, as in \x1b.
// Characters in `allowed` stay.
std::string Printable(std::string_view text, std::string_view allowed = "");

// A user's text for a message: printable, shortened and in quotation marks.
std::string Quoted(std::string_view text);

}  // namespace linserve::files
