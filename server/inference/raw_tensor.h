#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The protocol's raw form of a tensor: its elements side by side, each string after its length.
namespace linserve::server {

static_assert(std::endian::native == std::endian::little);

template <typename Number>
void AppendRawNumber(Number value, std::string& raw) {
  raw.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

inline void AppendRawString(std::string_view text, std::string& raw) {
  AppendRawNumber(static_cast<uint32_t>(text.size()), raw);
  raw += text;
}

// Bytes past the last whole number are left out.
template <typename Number>
std::vector<Number> RawNumbers(std::string_view raw) {
  std::vector<Number> numbers(raw.size() / sizeof(Number));
  if (!numbers.empty()) std::memcpy(numbers.data(), raw.data(), numbers.size() * sizeof(Number));
  return numbers;
}

// Empty if a string runs past the end.
inline std::optional<std::vector<std::string>> RawStrings(std::string_view raw) {
  std::vector<std::string> strings;
  while (!raw.empty()) {
    uint32_t length = 0;
    if (raw.size() < sizeof(length)) return std::nullopt;
    std::memcpy(&length, raw.data(), sizeof(length));
    raw.remove_prefix(sizeof(length));
    if (raw.size() < length) return std::nullopt;
    strings.emplace_back(raw.substr(0, length));
    raw.remove_prefix(length);
  }
  return strings;
}

}  // namespace linserve::server
