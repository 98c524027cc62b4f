#pragma once

#include <cstdint>
#include <span>

#include "core/data/table.h"

namespace linserve {

// A copy of these rows, in this order. It takes no time in proportion to the others.
Table TakeRows(const Table& table, std::span<const uint32_t> rows);

}  // namespace linserve
