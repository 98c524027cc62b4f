#include "server/codec/fingerprint.h"

#include <map>
#include <string_view>

#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

// Stored fingerprints are compared with new ones, so what is hashed here must never change.

template <typename Texts>
void HashTexts(const Texts& texts, Sha256& hash) {
  hash.AddNumber(texts.size());
  for (const std::string& text : texts) hash.AddArray(text);
}

void HashCells(const Numbers& cells, Sha256& hash) {
  hash.AddBytes("n");
  hash.AddArray(cells.values);
}

void HashCells(const Integers& cells, Sha256& hash) {
  hash.AddBytes("i");
  hash.AddNumber(static_cast<uint64_t>(cells.kind));
  hash.AddArray(cells.values);
  hash.AddArray(cells.missing);
}

void HashCells(const Strings& cells, Sha256& hash) {
  hash.AddBytes("s");
  HashTexts(cells.dictionary, hash);
  hash.AddArray(cells.codes);
}

void HashCells(const DenseVectors& cells, Sha256& hash) {
  hash.AddBytes("d");
  hash.AddNumber(cells.width);
  hash.AddArray(cells.doubles);
  hash.AddArray(cells.floats);
}

void HashCells(const SparseVectors& cells, Sha256& hash) {
  hash.AddBytes("v");
  hash.AddNumber(cells.width);
  hash.AddArray(cells.row_starts);
  hash.AddArray(cells.indices);
  hash.AddArray(cells.values);
}

}  // namespace

std::string Fingerprint(const Table& table, const WordVectors* word_vectors) {
  std::map<std::string_view, const Cells*> by_name;
  for (const Column& column : table.columns()) by_name[column.name] = &column.cells;
  Sha256 hash;
  hash.AddNumber(by_name.size());
  for (const auto& [name, cells] : by_name) {
    hash.AddArray(name);
    std::visit([&](const auto& typed) { HashCells(typed, hash); }, *cells);
  }
  if (word_vectors != nullptr) {
    HashTexts(word_vectors->words, hash);
    hash.AddArray(word_vectors->values);
  }
  return hash.FinishHex();
}

}  // namespace linserve::server
