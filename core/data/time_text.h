#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/data/schema.h"

namespace linserve {

// A date with an optional time and zone, and what its spelling left open.
struct Timestamp {
  int64_t micros = 0;                 // since 1970: in UTC, or without a zone on its own clock
  std::optional<int> offset_minutes;  // if it names a zone
  int guessed_year = 0;               // if the year has only two digits
  bool month_only = false;            // such as 2021-01
};

// `order` matters only for all-digit dates that do not start with a four-digit year, such as
// 03/04/2020. Two-digit years run for a hundred years from `years_from`, or from 1969 if that is 0.
std::optional<Timestamp> ParseTime(std::string_view text, DateOrder order, int years_from = 0);

}  // namespace linserve
