#include "core/data/take_rows.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace linserve {
namespace {

struct RowTaker {
  std::span<const uint32_t> rows;

  template <typename T>
  Buffer<T> Take(const Buffer<T>& values, size_t width = 1) const {
    if (values.empty()) return {};
    std::vector<T> taken(rows.size() * width);
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t j = 0; j < width; ++j) taken[i * width + j] = values[rows[i] * width + j];
    }
    return taken;
  }

  Cells operator()(const Numbers& cells) const { return Numbers{Take(cells.values)}; }

  Cells operator()(Integers cells) const {
    cells.values = Take(cells.values);
    cells.missing = Take(cells.missing);
    cells.offsets = Take(cells.offsets);
    return cells;
  }

  Cells operator()(const Strings& cells) const {
    if (cells.dictionary.size() <= rows.size()) return Strings{cells.dictionary, Take(cells.codes)};
    std::vector<std::string> dictionary;
    std::vector<int32_t> codes;
    codes.reserve(rows.size());
    for (const uint32_t row : rows) {
      const int32_t code = cells.codes[row];
      codes.push_back(code < 0 ? code : static_cast<int32_t>(dictionary.size()));
      if (code >= 0) dictionary.push_back(cells.dictionary[code]);
    }
    return Strings{std::move(dictionary), std::move(codes)};
  }

  Cells operator()(const DenseVectors& cells) const {
    return DenseVectors{cells.width, Take(cells.doubles, cells.width),
                        Take(cells.floats, cells.width)};
  }

  Cells operator()(const SparseVectors& cells) const {
    std::vector<uint64_t> starts = {0};
    std::vector<uint32_t> indices;
    std::vector<double> values;
    for (const uint32_t row : rows) {
      const size_t first = cells.row_starts[row];
      const size_t end = cells.row_starts[row + 1];
      indices.insert(indices.end(), cells.indices.begin() + first, cells.indices.begin() + end);
      values.insert(values.end(), cells.values.begin() + first, cells.values.begin() + end);
      starts.push_back(values.size());
    }
    return SparseVectors{cells.width, std::move(starts), std::move(indices), std::move(values)};
  }
};

}  // namespace

Cells TakeRows(const Cells& cells, std::span<const uint32_t> rows) {
  return std::visit(RowTaker{rows}, cells);
}

Table TakeRows(const Table& table, std::span<const uint32_t> rows) {
  std::vector<Column> columns;
  columns.reserve(table.columns().size());
  for (const Column& column : table.columns()) {
    columns.push_back({column.name, TakeRows(column.cells, rows)});
  }
  return Table::Create(std::move(columns)).value().Unnumbered();
}

std::vector<uint32_t> SampleRows(std::span<const uint32_t> rows, size_t most) {
  std::vector<uint32_t> sample(std::min(rows.size(), most));
  std::mt19937_64 random(rows.size());
  for (size_t i = 0; i < sample.size(); ++i) {
    const size_t first = i * rows.size() / sample.size();
    sample[i] = rows[first + random() % ((i + 1) * rows.size() / sample.size() - first)];
  }
  return sample;
}

}  // namespace linserve
