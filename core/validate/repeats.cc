#include "core/validate/repeats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <tuple>

#include "core/data/conversion.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

struct HashedRow {
  uint64_t inputs = 0;
  uint64_t targets = 0;
  uint32_t row = 0;

  auto operator<=>(const HashedRow&) const = default;
};

void MixInto(uint64_t& hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  hash ^= hash >> 32;
}

void MixNumber(uint64_t& hash, double value) {
  MixInto(hash, std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
}

void MixCell(uint64_t& hash, const Cells& cells, size_t row) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) {
    MixNumber(hash, numbers->values[row]);
  } else if (const auto* strings = std::get_if<Strings>(&cells)) {
    const int32_t code = strings->codes[row];
    MixInto(hash, code < 0 ? 1 : std::hash<std::string>()(strings->dictionary[code]));
  } else if (const auto* integers = std::get_if<Integers>(&cells)) {
    MixInto(hash, IsMissing(cells, row) ? 1 : integers->values[row]);
  } else if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    // Two lanes, so that a multiplication need not wait for the one before.
    uint64_t other = 1;
    for (size_t i = row * dense->width; i < (row + 1) * dense->width; ++i) {
      MixNumber(hash, dense->floats.empty() ? dense->doubles[i] : dense->floats[i]);
      std::swap(hash, other);
    }
    MixInto(hash, other * 3);
  } else if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    for (size_t i = sparse->row_starts[row]; i < sparse->row_starts[row + 1]; ++i) {
      MixInto(hash, sparse->indices[i]);
      MixNumber(hash, sparse->values[i]);
    }
  }
}

std::vector<HashedRow> SortedByHash(const TrainingData& data, std::span<const uint32_t> rows) {
  std::vector<HashedRow> hashed;
  hashed.reserve(rows.size());
  for (const uint32_t row : rows) {
    hashed.push_back({.inputs = 1, .targets = 1, .row = row});
    for (const double target : data.responses.targets.row(row))
      MixNumber(hashed.back().targets, target);
  }
  const size_t runs = std::min<size_t>(hashed.size() / 32 + 1, 16);
  ParallelFor(runs, [&](size_t run) {
    const size_t end = hashed.size() * (run + 1) / runs;
    for (const Column& column : data.inputs.columns()) {
      for (size_t i = hashed.size() * run / runs; i < end; ++i) {
        MixCell(hashed[i].inputs, column.cells, hashed[i].row);
      }
    }
  });
  std::sort(hashed.begin(), hashed.end());
  return hashed;
}

// Rows whose inputs agree by chance often differ in their targets, and copies never do.
struct Agreement {
  explicit Agreement(std::span<const HashedRow> sorted) : distinct(sorted.size()) {
    for (size_t i = 1; i < sorted.size(); ++i) {
      if (sorted[i].inputs != sorted[i - 1].inputs) continue;
      --distinct;
      ++(sorted[i].targets == sorted[i - 1].targets ? copies : conflicts);
    }
  }

  // In a9a, whose rows are distinct people, there are 6 copies to a conflict.
  bool ShowsCopies() const { return copies > 20 * conflicts && distinct > 10 * conflicts; }

  size_t distinct;
  size_t copies = 0;
  size_t conflicts = 0;
};

}  // namespace

std::vector<uint32_t> FindOriginals(const TrainingData& data) {
  // Fewer copies than this share move no figure, and with fewer originals, or more copies of each,
  // the table is a list of cases that new rows will repeat too.
  constexpr double kLeastShare = 0.05;
  constexpr size_t kFewestOriginals = 20;
  constexpr size_t kMostCopiesOfEach = 20;
  constexpr size_t kFewRows = 1600;  // below which the sample would be all of them
  if (data.schema.size() == 1 && data.schema[0].type == ColumnType::kCategory) return {};
  const size_t rows = data.active.size();
  // Wide rows take long to hash, and rows with distinct targets are no copies.
  if (rows <= kFewRows) {
    Vector targets = data.responses.targets(std::span(data.active), 0);
    std::ranges::sort(targets);
    if (std::ranges::adjacent_find(targets) == targets.end()) return {};
  }
  // Among 20 sqrt(n) of n rows, the least share gives 20 pairs.
  if (const auto size = static_cast<size_t>(20 * std::sqrt(rows)); 2 * size < rows) {
    std::mt19937_64 engine(0);
    std::vector<uint32_t> sample(size);
    for (uint32_t& row : sample) row = data.active[engine() % rows];
    std::ranges::sort(sample);
    sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
    const Agreement agreement(SortedByHash(data, sample));
    if (agreement.copies < 5 || agreement.copies < 5 * agreement.conflicts) return {};
  }
  const std::vector<HashedRow> sorted = SortedByHash(data, data.active);
  const Agreement agreement(sorted);
  if (!agreement.ShowsCopies() || agreement.copies < kLeastShare * rows ||
      agreement.distinct < kFewestOriginals ||
      agreement.copies > kMostCopiesOfEach * agreement.distinct) {
    return {};
  }
  std::vector<uint32_t> originals(data.inputs.rows());
  for (size_t i = 0, first = 0; i < sorted.size(); ++i) {
    if (std::tie(sorted[i].inputs, sorted[i].targets) !=
        std::tie(sorted[first].inputs, sorted[first].targets))
      first = i;
    originals[sorted[i].row] = sorted[first].row;
  }
  return originals;
}

}  // namespace linserve
