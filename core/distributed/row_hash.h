#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/data/table.h"

// Hashes that are the same in every process. They guard against accidents, not adversaries.
namespace linserve {

uint64_t MixBits(uint64_t bits);
uint64_t HashText(std::string_view text);

// One for each row, whatever the order of the columns.
std::vector<uint64_t> HashRows(std::span<const Column> columns, size_t rows);

}  // namespace linserve
