#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/fault.h"
#include "files/read/number.h"
#include "files/read/options.h"

namespace linserve::files {

// What a command wants from a column.
enum class Want {
  kAny,         // numbers, timestamps, vectors or strings, as the cells are
  kLabels,      // numbers or strings, as the cells are
  kClasses,     // the same, but whole numbers too long for a double are strings
  kLevels,      // numbers if every cell is one and loses nothing as one, else strings
  kStrings,     // strings, even where they look like numbers
  kNumbers,     // numbers, or true and false
  kTimestamps,  // timestamps
  kVectors,     // lists of numbers, or the entries of a LIBSVM file
  kNothing,     // the name alone
};

struct ColumnRequest {
  size_t position = 0;  // among the file's columns
  std::string name;     // to send it under
  Want want = Want::kAny;
  bool from_model =
      false;              // a model's schema asks for it, which then decides what its strings mean
  bool optional = false;  // left out if it holds no values
  bool lowercase = false;
  bool keep_usual_missing = false;  // NA and the like are strings like any other
  bool inferred = false;     // no type was declared, so levels that look like slips are refused
  uint32_t width = 0;        // of a vector column; 0 for the file's own
  bool dispensable = false;  // its key may be absent from a row
  bool spells_numbers =
      false;  // strings, of which the numbers are respelled as programs write them
};

// The form in which a column's cells are sent. kEmpty is a column that must hold no values.
enum class CellKind { kNumber, kTimestamp, kString, kDenseVector, kSparseVector, kSkipped, kEmpty };

// How a column is read, once the survey has settled it.
struct ColumnPlan {
  ColumnRequest request;
  CellKind kind = CellKind::kString;
  NumberStyle style;
  DateOrder date_order = DateOrder::kUnspecified;
  int years_from = 0;
  bool may_be_codes = false;  // whole numbers, which a leading zero would have made codes
  bool codes = false;         // strings that look like numbers, such as postcodes or ranges
};

struct TablePlan {
  std::vector<ColumnPlan> columns;
  DecimalMark decimal_mark = DecimalMark::kUnspecified;
  DateOrder date_order = DateOrder::kUnspecified;
  std::vector<Fault> warnings;
  std::vector<Fault> faults;  // what the survey could not settle; those columns are skipped
};

}  // namespace linserve::files
