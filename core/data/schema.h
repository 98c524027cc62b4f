#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/data/time_zone.h"

namespace linserve {

// In the core's specs, enumerators have the values of the API's, whose comments define them.
enum class ColumnType { kUnspecified, kNumber, kCategory, kText, kTimestamp, kVector };
enum class UnseenLevels { kUnspecified, kWarn, kRefuse };
enum class DateOrder { kUnspecified, kDmy, kMdy, kYmd };
enum class DecimalMark { kUnspecified, kPoint, kComma };
enum class Zoning { kUnspecified, kNone, kOffset };
enum class Task { kUnspecified, kRegression, kClassification };

struct ColumnSpec {
  std::string name;
  ColumnType type = ColumnType::kUnspecified;
  std::vector<std::string> levels;
};

// How to read the columns of a table.
struct InputSpec {
  std::vector<ColumnSpec> columns;
  std::vector<std::string> drop;
  std::vector<std::string> missing_markers;
  UnseenLevels unseen_levels = UnseenLevels::kUnspecified;
  DateOrder date_order = DateOrder::kUnspecified;
  DecimalMark decimal_mark = DecimalMark::kUnspecified;
  std::vector<std::string> only;
  std::string time_zone;
};

struct NumberRange {
  double least = 0;
  double most = 0;
};

// A column that a model needs.
struct InputColumn {
  std::string name;
  ColumnType type = ColumnType::kUnspecified;
  size_t width = 0;             // vectors
  bool sparse = false;          // vectors
  size_t level_count = 0;       // categories
  bool numeric_levels = false;  // categories
  bool operand_only = false;    // in training: it feeds derived columns and is no feature itself
  std::vector<std::string> first_levels;  // in training: the levels that its spec puts first
  Zoning zoning = Zoning::kUnspecified;   // timestamps
  std::optional<NumberRange> range;       // numbers, if training knew it
  std::shared_ptr<const TimeZone> zone;   // timestamps; null for UTC
};

// The columns that a model needs, in training order.
using Schema = std::vector<InputColumn>;

}  // namespace linserve
