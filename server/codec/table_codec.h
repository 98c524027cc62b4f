#pragma once

#include <cstddef>

#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/features/feature_spec.h"
#include "linserve/v1/table.pb.h"
#include "server/codec/lent_arrays.h"
#include "server/codec/table_limits.h"

namespace linserve::server {

// The result refers to the message's numbers, so the message must outlive it. `first_row` is the
// number of rows that came before these in a stream.
// With `needed`, only those columns are held to the limit on a cell.
absl::StatusOr<Table> DecodeTable(const v1::Table& message, const TableLimits& limits,
                                  size_t first_row = 0, const Schema* needed = nullptr,
                                  const LentArrays& lent = {});

void EncodeTable(const Table& table, v1::Table* message);

absl::Status AppendWordVectors(const v1::WordVectorChunk& chunk, WordVectors* vectors);

}  // namespace linserve::server
