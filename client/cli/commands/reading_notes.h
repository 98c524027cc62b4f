#pragma once

#include "client/cli/read/options.h"
#include "linserve/v1/spec.pb.h"

namespace linserve::cli {

// A model recalls how its training file was read: in `InputSpec`, whose enumerators have the values
// of the reader's, and in these tags.
static_assert(static_cast<int>(DecimalMark::kPoint) == v1::DECIMAL_MARK_POINT &&
              static_cast<int>(DecimalMark::kComma) == v1::DECIMAL_MARK_COMMA &&
              static_cast<int>(DateOrder::kDmy) == v1::DATE_ORDER_DMY &&
              static_cast<int>(DateOrder::kMdy) == v1::DATE_ORDER_MDY &&
              static_cast<int>(DateOrder::kYmd) == v1::DATE_ORDER_YMD);

inline constexpr const char* kZeroBasedTag = "linserve.zero-based";
inline constexpr const char* kYearsFromTag = "linserve.years-from";
// Its value is the columns, one a line.
inline constexpr const char* kLowercaseTag = "linserve.lowercase";
// For a model with literal levels: how files spell a missing cell, with spaces between.
inline constexpr const char* kMissingInFilesTag = "linserve.missing-in-files";

}  // namespace linserve::cli
