#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/features/feature_map.h"
#include "core/features/feature_spec.h"
#include "core/features/tokenizer.h"
#include "core/features/vocabulary.h"

namespace linserve {

// Word vectors under the folded spellings that the tokeniser gives. Where words fold alike, the
// first one's vector counts.
struct Embedding {
  size_t dimension = 0;
  Vocabulary words;
  Buffer<float> values;  // words x dimension
};

// The mean vector of a text's known words, or zeros if it has none.
struct WordVectorMap {
  size_t column = 0;
  uint32_t tokenizer_version = kTokenizerVersion;
  std::shared_ptr<const Embedding> embedding;  // the same for all maps of a model

  size_t width() const { return embedding->dimension; }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

absl::Status CheckWordVectors(const WordVectors& vectors);

// Shares the values of vectors that pass CheckWordVectors.
std::shared_ptr<const Embedding> MakeEmbedding(const std::shared_ptr<const WordVectors>& vectors);

}  // namespace linserve
