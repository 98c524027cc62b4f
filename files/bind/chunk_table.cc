#include "files/bind/chunk_table.h"

namespace linserve::files {
namespace {

template <typename Field, typename Values>
void CopyCells(const Values& values, Field* field) {
  field->Add(values.data(), values.data() + values.size());
}

}  // namespace

void FillColumn(const ChunkColumn& cells, v1::Column& column) {
  column.set_name(cells.name);
  CopyCells(cells.missing_rows, column.mutable_missing_rows());
  if (cells.kind == CellKind::kNumber) {
    CopyCells(cells.numbers, column.mutable_numbers()->mutable_values());
  } else if (cells.kind == CellKind::kTimestamp) {
    CopyCells(cells.micros, column.mutable_timestamps()->mutable_unix_micros());
    column.mutable_timestamps()->set_zoning(static_cast<v1::Zoning>(cells.zoning));
    CopyCells(cells.offset_minutes, column.mutable_timestamps()->mutable_offset_minutes());
  } else if (cells.kind == CellKind::kDenseVector) {
    column.mutable_dense_vectors()->set_width(cells.width);
    CopyCells(cells.numbers, column.mutable_dense_vectors()->mutable_doubles());
  } else if (cells.kind == CellKind::kSparseVector) {
    v1::SparseVectors& vectors = *column.mutable_sparse_vectors();
    vectors.set_width(cells.width);
    CopyCells(cells.row_starts, vectors.mutable_row_starts());
    CopyCells(cells.indices, vectors.mutable_indices());
    CopyCells(cells.numbers, vectors.mutable_values());
  } else {
    CopyCells(cells.dictionary, column.mutable_dictionary()->mutable_values());
    CopyCells(cells.codes, column.mutable_dictionary()->mutable_codes());
  }
}

void FillTable(const Chunk& chunk, v1::Table& table) {
  table.Clear();
  for (const ChunkColumn& cells : chunk.columns) FillColumn(cells, *table.add_columns());
}

}  // namespace linserve::files
