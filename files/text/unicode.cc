#include "files/text/unicode.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace linserve::files {
namespace {

struct Character {
  int32_t code;  // negative for a byte that is not UTF-8
  size_t bytes;
};

const utf8proc_uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

Character FirstCharacter(std::string_view text) {
  int32_t code = 0;
  const auto bytes = utf8proc_iterate(Bytes(text), std::ssize(text), &code);
  return bytes > 0 ? Character{code, static_cast<size_t>(bytes)} : Character{-1, 1};
}

bool SteersTerminal(int32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool IsText(std::string_view bytes) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  while (!bytes.empty()) {
    if (uint64_t word = 0; bytes.size() >= sizeof word) {
      // Eight bytes at once, if each is from 1 to 127.
      std::memcpy(&word, bytes.data(), sizeof word);
      if (((word | (word - kOnes)) & (kOnes * 0x80)) == 0) {
        bytes.remove_prefix(sizeof word);
        continue;
      }
    }
    const Character character = FirstCharacter(bytes);
    if (character.code <= 0) return false;
    bytes.remove_prefix(character.bytes);
  }
  return true;
}

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    width += character.code < 0 ? 1 : utf8proc_charwidth(character.code);
    text.remove_prefix(character.bytes);
  }
  return width;
}

std::string Printable(std::string_view text, std::string_view allowed) {
  std::string printable;
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    if (!SteersTerminal(code) || allowed.find(text.front()) != std::string_view::npos) {
      printable += text.substr(0, bytes);
    } else if (code == '\n' || code == '\r' || code == '\t') {
      printable += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (bytes == 1) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      printable += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(bytes);
  }
  return printable;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShownBytes = 60;
  size_t end = 0;
  while (end < std::min(text.size(), kShownBytes)) end += FirstCharacter(text.substr(end)).bytes;
  return fmt::format("'{}{}'", Printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

}  // namespace linserve::files
