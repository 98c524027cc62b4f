#include "server/codec/fingerprint.h"

#include <map>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#include <xxhash.h>

namespace linserve::server {
namespace {

// Stored fingerprints are compared with new ones, so what is hashed here must never change. Each
// array is hashed in blocks, and the fingerprint is the hash of those hashes and the arrays' sizes.
constexpr size_t kBlockBytes = size_t{16} << 10;

using Words = std::vector<uint64_t>;

void AddHash(std::span<const std::byte> bytes, Words& words) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  words.insert(words.end(), {hash.high64, hash.low64});
}

// Adds the hashes of the whole blocks that `blocks` lacks, and returns the bytes after them.
std::span<const std::byte> AddWholeBlocks(std::span<const std::byte> bytes, Words& blocks) {
  bytes = bytes.subspan(blocks.size() / 2 * kBlockBytes);
  for (; bytes.size() >= kBlockBytes; bytes = bytes.subspan(kBlockBytes)) {
    AddHash(bytes.first(kBlockBytes), blocks);
  }
  return bytes;
}

// `blocks` has the hashes of the array's first blocks, if any are known.
template <typename Array>
void AddArray(const Array& array, Words& words, Words blocks = {}) {
  AddHash(AddWholeBlocks(std::as_bytes(std::span(array.data(), array.size())), blocks), blocks);
  words.push_back(array.size());
  AddHash(std::as_bytes(std::span(blocks)), words);
}

template <typename Texts>
void AddTexts(const Texts& texts, Words& words) {
  Words hashes;
  for (const std::string& text : texts) AddHash(std::as_bytes(std::span(text)), hashes);
  AddArray(hashes, words);
}

void AddCells(const Cells& cells, Words followed, Words& words) {
  if (const auto* numbers = std::get_if<Numbers>(&cells)) {
    words.push_back('n');
    AddArray(numbers->values, words, std::move(followed));
  } else if (const auto* integers = std::get_if<Integers>(&cells)) {
    words.insert(words.end(), {'i', static_cast<uint64_t>(integers->kind)});
    AddArray(integers->values, words);
    AddArray(integers->missing, words);
  } else if (const auto* strings = std::get_if<Strings>(&cells)) {
    words.push_back('s');
    AddTexts(strings->dictionary, words);
    AddArray(strings->codes, words);
  } else if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    const bool single = !dense->floats.empty();
    words.insert(words.end(), {static_cast<uint64_t>(single ? 'f' : 'd'), dense->width});
    single ? AddArray(dense->floats, words, std::move(followed))
           : AddArray(dense->doubles, words, std::move(followed));
  } else if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    words.insert(words.end(), {'v', sparse->width});
    AddArray(sparse->row_starts, words);
    AddArray(sparse->indices, words);
    AddArray(sparse->values, words);
  }
}

std::string Finish(Words words, const WordVectors* word_vectors) {
  if (word_vectors != nullptr) {
    AddTexts(word_vectors->words, words);
    AddArray(word_vectors->values, words);
  }
  Words hash;
  AddHash(std::as_bytes(std::span(words)), hash);
  return fmt::format("xxh3:{:016x}{:016x}", hash[0], hash[1]);
}

}  // namespace

void Fingerprinter::Follow(const std::string& column, std::span<const std::byte> bytes) {
  if (bytes.size() >= kBlockBytes) AddWholeBlocks(bytes, blocks_[column]);
}

std::string Fingerprinter::Of(const Table& table, const WordVectors* word_vectors) {
  std::map<std::string_view, const Column*> by_name;
  for (const Column& column : table.columns()) by_name[column.name] = &column;
  Words words = {by_name.size()};
  for (const auto& [name, column] : by_name) {
    AddArray(name, words);
    auto followed = blocks_.extract(column->name);
    AddCells(column->cells, followed ? std::move(followed.mapped()) : Words(), words);
  }
  return Finish(std::move(words), word_vectors);
}

std::string FingerprintOfChecksum(uint64_t rows, uint64_t checksum,
                                  const WordVectors* word_vectors) {
  return Finish({rows, checksum}, word_vectors);
}

}  // namespace linserve::server
