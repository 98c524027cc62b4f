#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace linserve::files {

// " Did you mean 'x'?" for the name that `typed` is most likely a slip for, or nothing.
std::string Suggestion(std::string_view typed, std::span<const std::string> names);

// The first few names, quoted, and how many more there are.
std::string QuotedList(std::span<const std::string> names);

// The pieces between commas, without the spaces around them.
std::vector<std::string> SplitAtCommas(const std::string& text);

// The text as one word of a shell command, for messages that suggest a flag.
std::string ShellWord(std::string_view text);

}  // namespace linserve::files
