#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/data/table.h"

namespace linserve::server {

// A cell as a file would spell it. A missing one is empty.
std::string CellText(const Cells& cells, size_t row);

// The id in a cell. It is the same whether it came as a number or as that number's shortest text.
std::string IdText(const Cells& cells, size_t row);

// A column of these texts, of which the empty ones are missing.
Strings TextCells(std::vector<std::string> texts);

}  // namespace linserve::server
