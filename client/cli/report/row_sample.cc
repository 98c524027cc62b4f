#include "client/cli/report/row_sample.h"

#include <iterator>
#include <string_view>

namespace linserve::cli {

void RowSample::Offer(const Row& row) {
  constexpr size_t kMostRows = 2000;
  constexpr size_t kMostBytes = size_t{2} << 20;
  const uint64_t draw = random_();
  if (draw >= cutoff_) return;
  rows_[draw] = {row.line, row.bytes, {row.cells.begin(), row.cells.end()}};
  bytes_ += row.bytes;
  while (rows_.size() > kMostRows || (bytes_ > kMostBytes && rows_.size() > 1)) {
    const auto last = std::prev(rows_.end());
    cutoff_ = last->first;
    bytes_ -= last->second.bytes;
    rows_.erase(last);
  }
}

std::vector<Chunk> RowSample::Encode(TableReader& reader) const {
  constexpr size_t kChunkBytes = size_t{1} << 18;
  std::vector<Chunk> chunks;
  size_t rows = 0;
  size_t bytes = 0;
  for (const auto& [draw, kept] : rows_) {
    const std::vector<std::string_view> cells(kept.cells.begin(), kept.cells.end());
    bytes += reader.Encode({kept.line, kept.bytes, cells});
    ++rows;
    if (bytes < kChunkBytes && draw != rows_.rbegin()->first) continue;
    chunks.push_back(reader.TakeChunk(rows));
    rows = bytes = 0;
  }
  return chunks;
}

}  // namespace linserve::cli
