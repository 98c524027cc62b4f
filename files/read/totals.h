#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "files/read/chunk.h"

namespace linserve::files {

// Finds rows of totals by their sums, whatever they are called: a row that adds up the rows just
// above it or just below it, or all the others.
class TotalsFinder {
 public:
  // `lines` has the line of each of the chunk's rows.
  void Add(const Chunk& chunk, std::span<const int64_t> lines);
  // The lines whose sums match too well for chance, in order.
  std::vector<int64_t> Lines() const;

 private:
  struct Cell {
    int64_t line = 0;
    double value = 0;
  };
  // Some of a column's cells, leaving out zeros.
  struct Sum {
    void Add(double value);

    double total = 0;
    double magnitudes = 0;
    double largest = 0;  // magnitude
    int64_t count = 0;
  };
  struct ColumnSums {
    Cell first;
    Cell last;
    Cell largest;  // in magnitude
    Sum others;    // all but that one
    Sum above;     // since the last total that followed its rows
    Cell head;     // a row that may be the total of those that follow
    Sum below;     // since the head
  };
  struct Evidence {
    int columns = 0;
    double bits = 0;       // of the best column: -log2 of about the chance of its match
    double more_bits = 0;  // a part of the others', since columns may be in proportion
    int64_t addends = 0;
    size_t last_column = SIZE_MAX;
  };
  using Votes = std::map<int64_t, Evidence>;

  // Whether the cell is the sum, as far as rounding allows. Then it gets the column's vote.
  static bool Vote(const Cell& cell, const Sum& sum, size_t column, Votes& votes);
  void AddToGroups(const Cell& cell, size_t column, ColumnSums& sums);

  std::vector<ColumnSums> columns_;
  Votes votes_;
  size_t rows_ = 0;
};

}  // namespace linserve::files
