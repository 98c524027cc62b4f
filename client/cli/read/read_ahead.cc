#include "client/cli/read/read_ahead.h"

#include <span>
#include <utility>

namespace linserve::cli {

ReadAhead::ReadAhead(Rows& rows, const Input& input) : rows_(rows), input_(input) { Begin({}); }

std::optional<Row> ReadAhead::Next() {
  while (taken_ == batch_.rows.size()) {
    if (batch_.failure) std::rethrow_exception(std::exchange(batch_.failure, nullptr));
    if (batch_.last) return std::nullopt;
    Batch spare = std::exchange(batch_, next_.get());
    taken_ = 0;
    if (!batch_.last) Begin(std::move(spare));
  }
  return batch_.rows[taken_++];
}

void ReadAhead::Begin(Batch spare) {
  next_ = std::async(std::launch::async, [this, batch = std::move(spare)]() mutable {
    Fill(batch);
    return std::move(batch);
  });
}

void ReadAhead::Fill(Batch& batch) {
  constexpr size_t kBytes = size_t{1} << 20;  // of the text and its cells
  batch.cells.clear();
  batch.rows.clear();
  size_t used = 0;
  try {
    while (used + batch.cells.size() * sizeof(std::string_view) < kBytes) {
      const std::optional<Row> row = rows_.Next();
      batch.last = !row;
      if (!row) break;
      size_t bytes = 0;
      for (const std::string_view cell : row->cells) bytes += cell.size();
      if (used + bytes >= batch.text.size()) batch.text.resize(used + bytes + kBytes);
      for (const std::string_view cell : row->cells) {
        used += cell.copy(&batch.text[used], cell.size());
        batch.cells.push_back(cell);
      }
      batch.rows.push_back(*row);
    }
  } catch (...) {
    batch.failure = std::current_exception();
    batch.last = true;
  }
  batch.fraction_read = input_.fraction_read().value_or(0);
  // Only now do the copies stay in place.
  const char* text = batch.text.data();
  for (std::string_view& cell : batch.cells) {
    if (cell.data() != nullptr) cell = {std::exchange(text, text + cell.size()), cell.size()};
  }
  const std::string_view* cells = batch.cells.data();
  for (Row& row : batch.rows) {
    row.cells = {std::exchange(cells, cells + row.cells.size()), row.cells.size()};
  }
}

}  // namespace linserve::cli
