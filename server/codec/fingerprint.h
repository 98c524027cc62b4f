#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/data/table.h"
#include "core/features/feature_spec.h"

namespace linserve::server {

// Tells repeated data, and guards no secret. A fingerprint is "xxh3:" and 128 bits in hexadecimal.
// Releases up to 0.2 stored a bare SHA-256 digest, which therefore never equals one.
class Fingerprinter {
 public:
  // Does some of the work early. `bytes` are a column's numbers or dense vectors so far.
  void Follow(const std::string& column, std::span<const std::byte> bytes);

  // Of a TableBuilder's table and any word vectors. It covers names, types and cells in row order,
  // but not the order of the columns.
  std::string Of(const Table& table, const WordVectors* word_vectors = nullptr);

 private:
  // For each column: the hashes of the whole blocks that were followed, in two words each.
  std::unordered_map<std::string, std::vector<uint64_t>> blocks_;
};

// Of rows that are elsewhere, from their number and a checksum of them in any order.
std::string FingerprintOfChecksum(uint64_t rows, uint64_t checksum,
                                  const WordVectors* word_vectors);

}  // namespace linserve::server
