#pragma once

#include <cstddef>
#include <span>

#include "server/codec/lent_arrays.h"

namespace linserve::server {

// An array as the caller describes it: `rows` x `width` items of 4 or 8 bytes, with strides in
// bytes.
struct Loan {
  size_t column;
  const std::byte* data;
  size_t item_bytes;
  size_t rows;
  size_t width;
  ptrdiff_t row_stride;
  ptrdiff_t item_stride;
};

// Uses each array where it lies, if its items follow one another row after row. The others are
// copied, all in one sweep down the rows, since they tend to be the columns of one matrix.
LentArrays TakeLoans(std::span<const Loan> loans);

}  // namespace linserve::server
