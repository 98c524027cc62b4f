#pragma once

#include <cstddef>
#include <string>

#include "core/base/status.h"

namespace linserve::server {

// The largest table that a request may hold.
struct TableLimits {
  size_t columns = 100'000;
  size_t cell_bytes = size_t{4} << 20;

  absl::Status CheckColumns(size_t count) const {
    if (count <= columns) return absl::OkStatus();
    return ResourceExhausted("the table has {} columns, and --max-columns allows {}", count,
                             columns);
  }

  absl::Status CheckCell(const std::string& column, const std::string& cell) const {
    if (cell.size() <= cell_bytes) return absl::OkStatus();
    return ResourceExhausted("column '{}' has a cell of {} bytes, and --max-cell-bytes allows {}",
                             column, cell.size(), cell_bytes);
  }
};

}  // namespace linserve::server
