#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace linserve {

// The number that all of `text` spells, spaces around it aside. It may be infinite or NaN.
std::optional<double> ParseNumber(std::string_view text);

// "true" or "false", in any letter case.
std::optional<bool> ParseBoolean(std::string_view text);

// Microseconds since 1970, from an RFC 3339 time, date or month. A time without an offset is in
// UTC.
std::optional<int64_t> ParseTimestamp(std::string_view text);

// The minutes ahead of UTC that such a time is written with, if it has a zone.
std::optional<int32_t> ParseOffset(std::string_view time);

// Such as "-04:00".
std::string OffsetText(int32_t minutes);

// The fewest digits that read back as `value`, with no fraction or exponent on a 64-bit integer.
std::string ShortestForm(double value);

// The shortest form of the number that `text` spells, exact for 64-bit integers. Other text is
// returned as it is.
std::string ShortestForm(std::string_view text);

std::string_view Trimmed(std::string_view text);
bool IsBlank(std::string_view text);
// Whether the text is one of the ways in which files spell a missing cell, such as NA or null.
bool IsUsualMissing(std::string_view text);

// A user's name or cell as it appears in a message: in quotes, and cut if it is long.
std::string Quoted(std::string_view text);

// The first few of `texts`, quoted and joined, and how many more there are.
std::string QuotedList(std::span<const std::string> texts);

}  // namespace linserve
