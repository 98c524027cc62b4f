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

// With kLoose, a cell keeps its hash when it passes through a float or another program's parser, or
// changes its letter case or the spaces around it.
enum class CellMatch { kExact, kLoose };

// One for each row, whatever the order of the columns. Models store these, so they never change.
std::vector<uint64_t> HashRows(std::span<const Column> columns, size_t rows,
                               CellMatch match = CellMatch::kExact);

}  // namespace linserve
