#include "core/data/unicode.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include <absl/strings/ascii.h>
#include <utf8proc.h>

namespace linserve {
namespace {

bool IsAsciiText(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

const utf8proc_uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string Mapped(std::string_view text, int options, utf8proc_custom_func each = nullptr) {
  const auto all = static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size =
      utf8proc_map_custom(BytesOf(text), std::ssize(text), &mapped, all, each, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string() : std::string(reinterpret_cast<const char*>(mapped), size);
}

std::string AsciiLowercase(std::string_view text) {
  std::string lower(text);
  absl::AsciiStrToLower(&lower);
  return lower;
}

}  // namespace

std::string ComposedText(std::string_view text) {
  return IsAsciiText(text) ? std::string(text) : Mapped(text, 0);
}

std::string LowercaseText(std::string_view text) {
  if (IsAsciiText(text)) return AsciiLowercase(text);
  return Mapped(text, 0, [](int32_t code, void*) { return utf8proc_tolower(code); });
}

std::string FoldedText(std::string_view text) {
  if (IsAsciiText(text)) return AsciiLowercase(text);
  return Mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

UnspacedLetters CountUnspacedLetters(std::string_view text) {
  UnspacedLetters letters;
  if (IsAsciiText(text)) return letters;
  while (!text.empty()) {
    int32_t code = 0;
    const auto length = utf8proc_iterate(BytesOf(text), std::ssize(text), &code);
    text.remove_prefix(std::max<ptrdiff_t>(length, 1));
    const auto within = [code](int32_t first, int32_t last) {
      return code >= first && code <= last;
    };
    letters.east_asian +=
        within(0x3040, 0x30FF) || within(0x3400, 0x9FFF) || within(0x20000, 0x3FFFF);
    letters.south_east_asian +=
        within(0x0E00, 0x0EFF) || within(0x1000, 0x109F) || within(0x1780, 0x17FF);
  }
  return letters;
}

}  // namespace linserve
