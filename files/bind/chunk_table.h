#pragma once

#include "files/read/chunk.h"
#include "linserve/v1/table.pb.h"

namespace linserve::files {

// A chunk's cells as the API has them.
void FillColumn(const ChunkColumn& cells, v1::Column& column);
void FillTable(const Chunk& chunk, v1::Table& table);

}  // namespace linserve::files
