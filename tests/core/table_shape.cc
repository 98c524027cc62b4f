#include "tests/core/table_shape.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "tests/core/training_case.h"

namespace linserve {
namespace {

class ColumnMaker {
 public:
  ColumnMaker(size_t rows, uint64_t seed) : rows_(rows), random_(seed) {}

  double Uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  template <typename T, typename Cell>
  std::vector<T> Each(const Cell& cell, size_t width = 1) {
    std::vector<T> values(rows_ * width);
    T* out = values.data();
    for (size_t i = 0; i < rows_ * width; ++i) out[i] = static_cast<T>(cell(i));
    return values;
  }

  std::vector<double> Uniforms(size_t width = 1) {
    return Each<double>([&](size_t) { return Uniform(); }, width);
  }

  template <typename Code>
  Strings Levels(size_t count, const Code& code) {
    std::vector<std::string> names(count);
    for (size_t i = 0; i < count; ++i) names[i] = "level-" + std::to_string(i);
    return {std::move(names), Each<int32_t>(code)};
  }

  // As in a language, a few words are common and most are rare.
  Strings Texts(size_t words) {
    std::vector<std::string> texts(rows_);
    for (std::string& text : texts) {
      for (int i = 0; i < 20; ++i) {
        for (auto word = static_cast<size_t>(std::pow(words, Uniform())) * 7919; word > 0;
             word /= 26) {
          text += static_cast<char>('a' + word % 26);
        }
        text += ' ';
      }
    }
    return {std::move(texts), Each<int32_t>([](size_t row) { return row; })};
  }

  SparseVectors Sparse(size_t width) {
    constexpr size_t kEntries = 20;
    std::vector<uint64_t> starts = Each<uint64_t>([](size_t row) { return row * kEntries; });
    starts.push_back(rows_ * kEntries);
    const size_t stretch = width / kEntries;
    const auto index = [&](size_t i) { return i % kEntries * stretch + random_() % stretch; };
    return {width, std::move(starts), Each<uint32_t>(index, kEntries), Uniforms(kEntries)};
  }

 private:
  size_t rows_;
  std::mt19937_64 random_;
};

}  // namespace

Table RandomTable(const TableShape& shape, uint64_t seed) {
  ColumnMaker make(shape.rows, seed);
  std::vector<Column> columns;
  columns.reserve(shape.numbers + shape.integers);
  for (size_t j = 0; j < shape.numbers; ++j) {
    columns.push_back({"x" + std::to_string(j), Numbers{make.Uniforms()}});
  }
  for (size_t j = 0; j < shape.integers; ++j) {
    const auto cell = [&](size_t) { return 200 * make.Uniform(); };
    columns.push_back({"i" + std::to_string(j), Integers{.values = make.Each<int64_t>(cell)}});
  }
  if (shape.levels > 0) {
    const auto code = [&](size_t) { return shape.levels * make.Uniform(); };
    columns.push_back({"level", make.Levels(shape.levels, code)});
  }
  if (shape.words > 0) columns.push_back({"text", make.Texts(shape.words)});
  if (shape.sparse > 0) columns.push_back({"sparse", make.Sparse(shape.sparse)});
  if (shape.dense > 0) {
    columns.push_back({"dense", DenseVectors{shape.dense, make.Uniforms(shape.dense)}});
  }

  const Buffer<double> a = std::get<Numbers>(columns[0].cells).values;
  const Buffer<double> b = std::get<Numbers>(columns[1].cells).values;
  const auto signal = [&](size_t row) {  // between 0 and 1
    return (std::pow(std::sin(5 * a[row]), 2) + a[row] * b[row] + make.Uniform()) / 3;
  };
  const auto sign = [&](size_t row) { return signal(row) > 0.4; };
  // Every class has a row.
  const auto label = [&](size_t row) {
    return row < shape.classes ? row : signal(row) * shape.classes;
  };
  columns.push_back({"y", Numbers{make.Each<double>(signal)}});
  columns.push_back({"z", Numbers{make.Each<double>(signal)}});
  columns.push_back({"sign", make.Levels(2, sign)});
  columns.push_back({"class", make.Levels(shape.classes, label)});
  columns.push_back({"batch", Numbers{make.Each<double>([](size_t row) { return row / 10; })}});
  return TableOf(columns);
}

}  // namespace linserve
