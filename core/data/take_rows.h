#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/table.h"

namespace linserve {

// A copy of these rows, in this order. It takes no time in proportion to the others.
Table TakeRows(const Table& table, std::span<const uint32_t> rows);
Cells TakeRows(const Cells& cells, std::span<const uint32_t> rows);

// Up to `most` of the rows: one at random from each of equal stretches, so that no order or cycle
// in the table biases the sample.
std::vector<uint32_t> SampleRows(std::span<const uint32_t> rows, size_t most);

}  // namespace linserve
