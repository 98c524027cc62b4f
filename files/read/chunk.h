#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/data/table.h"
#include "files/read/column_plan.h"

namespace linserve::files {

// The cells of one column in some rows. Only the members that its kind needs are filled.
struct ChunkColumn {
  std::string name;
  CellKind kind = CellKind::kNumber;
  std::vector<double> numbers;  // NaN is missing; also the elements of vectors
  std::vector<int64_t> micros;
  Zoning zoning = Zoning::kUnspecified;
  std::vector<int32_t> offset_minutes;  // one a row, or empty where `zoning` says all
  std::vector<std::string> dictionary;
  std::vector<int32_t> codes;  // positions in the dictionary, or -1 for missing
  std::vector<uint32_t> missing_rows;
  uint32_t width = 0;
  std::vector<uint32_t> row_starts;
  std::vector<uint32_t> indices;
};

// As many rows as make one message.
struct Chunk {
  size_t rows = 0;
  std::vector<ChunkColumn> columns;
  std::vector<std::string> kept;  // the cells of the kept columns as text, row after row
};

}  // namespace linserve::files
