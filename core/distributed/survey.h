#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/data/tally.h"
#include "core/model/spec.h"

namespace linserve {

// A column with more distinct cells keeps those of least hash. That is a fair sample of them with
// exact counts, and such samples of parts merge into that of the whole.
inline constexpr size_t kSurveyedCells = 16384;

enum class CellKind { kNone, kNumbers, kBooleans, kTimestamps, kStrings, kDense, kSparse };

// What decides a column's type, from the rows that take part in training.
struct ColumnSurvey {
  std::string name;
  CellKind kind = CellKind::kNone;  // while every cell is missing
  size_t width = 0;                 // of vectors
  // For strings, targets and times with offsets. Rows are counted by RowsStoodFor.
  double cells = 0;
  Tally counts;
  Tally weights;                         // for a target: the same cells, by their true weight
  Zoning zoning = Zoning::kUnspecified;  // of timestamps
  std::string zone_name;
  NumberRange range = {HUGE_VAL, -HUGE_VAL};  // of numbers
};

// The first look at rows that are in several places.
struct Survey {
  uint64_t checksum = 0;  // of all rows, in any order
  uint64_t active_rows = 0;
  uint64_t rows_without_target = 0;
  std::vector<ColumnSurvey> columns;
  uint64_t rows_without_exposure = 0;
  uint64_t bytes = 0;  // of all cells
};

absl::StatusOr<Survey> SurveyRows(const Table& table, const Spec& spec);

// Whether a survey from outside has the form that SurveyRows gives.
bool IsSound(const Survey& survey);

// Refuses parts whose columns differ in name, order or type.
absl::Status MergeSurveys(Survey& survey, Survey other);

}  // namespace linserve
