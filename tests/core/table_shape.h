#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/data/table.h"

namespace linserve {

// The size of a random table. A count of zero leaves its column out.
struct TableShape {
  std::string name;
  size_t rows = 0;
  size_t numbers = 2;   // columns x0, x1 and so on
  size_t integers = 0;  // columns
  size_t levels = 0;    // of one category
  size_t words = 0;     // in the vocabulary of one text
  size_t sparse = 0;    // the width of one sparse vector
  size_t dense = 0;     // the width of one dense vector
  size_t classes = 3;
};

// Beside the inputs it has the targets "y" and "z", which are positive, "sign", which has two
// classes, and "class". They bend with x0 and x1. "batch" numbers runs of ten rows.
Table RandomTable(const TableShape& shape, uint64_t seed);

}  // namespace linserve
