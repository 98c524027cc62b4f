#include "core/data/row_hash.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <absl/strings/ascii.h>

namespace linserve {
namespace {

struct CellHasher {
  std::vector<uint64_t>& out;
  CellMatch match;

  // A missing cell hashes to 0 in every type, since it has none of its own.
  uint64_t HashNumber(double value) const {
    if (match == CellMatch::kLoose) value = static_cast<float>(std::clamp(value, -1e38, 1e38));
    return std::isnan(value) ? 0 : MixBits(std::bit_cast<uint64_t>(value + 0.0));
  }
  uint64_t HashString(const std::string& text) const {
    if (match == CellMatch::kExact) return HashText(text);
    return HashText(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)));
  }

  void operator()(const Numbers& cells) const {
    for (size_t row = 0; row < out.size(); ++row) out[row] = HashNumber(cells.values[row]);
  }
  void operator()(const Integers& cells) const {
    for (size_t row = 0; row < out.size(); ++row) {
      if (cells.missing.empty() || cells.missing[row] == 0) out[row] = MixBits(cells.values[row]);
    }
  }
  void operator()(const Strings& cells) const {
    std::vector<uint64_t> by_code(cells.dictionary.size() + 1);
    std::ranges::transform(cells.dictionary, by_code.begin() + 1,
                           [this](const std::string& text) { return HashString(text); });
    for (size_t row = 0; row < out.size(); ++row) out[row] = by_code[cells.codes[row] + 1];
  }
  void operator()(const DenseVectors& cells) const {
    const auto hash_rows = [&](const auto* values) {
      for (uint64_t& hash : out) {
        uint64_t sum = 0;
        for (size_t j = 0; j < cells.width; ++j) sum += HashElement(j, *values++);
        hash = sum;
      }
    };
    cells.floats.empty() ? hash_rows(cells.doubles.data()) : hash_rows(cells.floats.data());
  }
  void operator()(const SparseVectors& cells) const {
    for (size_t row = 0; row < out.size(); ++row) {
      for (size_t e = cells.row_starts[row]; e < cells.row_starts[row + 1]; ++e) {
        out[row] += HashElement(cells.indices[e], cells.values[e]);
      }
    }
  }
  uint64_t HashElement(uint64_t element, double value) const {
    return value == 0 ? 0 : HashNumber(value) * (2 * element + 1);
  }
};

}  // namespace

// The output function of SplitMix64.
uint64_t MixBits(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// FNV-1a, mixed so that its high bits are even too.
uint64_t HashText(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return MixBits(hash);
}

std::vector<uint64_t> HashRows(std::span<const Column> columns, size_t rows, CellMatch match) {
  std::vector<uint64_t> hashes(rows);
  std::vector<uint64_t> cells;
  for (const Column& column : columns) {
    cells.assign(rows, 0);
    std::visit(CellHasher{cells, match}, column.cells);
    const uint64_t factor = HashText(column.name) | 1;
    for (size_t row = 0; row < rows; ++row) hashes[row] += cells[row] * factor;
  }
  std::ranges::transform(hashes, hashes.begin(), MixBits);
  return hashes;
}

}  // namespace linserve
