#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace linserve {

// Normal form C, the same in lower case, and NFKC_Casefold. Each is empty for bytes that are not
// UTF-8.
std::string ComposedText(std::string_view text);
std::string LowercaseText(std::string_view text);
std::string FoldedText(std::string_view text);

// How many of the characters belong to scripts that put no spaces between words.
struct UnspacedLetters {
  size_t east_asian = 0;        // Chinese characters and kana
  size_t south_east_asian = 0;  // Thai, Lao, Myanmar and Khmer
};
UnspacedLetters CountUnspacedLetters(std::string_view text);

}  // namespace linserve
