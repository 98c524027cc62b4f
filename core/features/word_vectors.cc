#include "core/features/word_vectors.h"

#include <algorithm>
#include <cmath>

#include "core/data/spelling.h"
#include "core/features/map_fitter.h"

namespace linserve {

absl::Status CheckWordVectors(const WordVectors& vectors) {
  if (vectors.dimension == 0 || vectors.words.empty()) {
    return InvalidArgument("the word vectors are empty");
  }
  if (vectors.values.size() != vectors.words.size() * vectors.dimension) {
    return InvalidArgument("the word vectors have {} numbers, but {} words of dimension {}",
                           vectors.values.size(), vectors.words.size(), vectors.dimension);
  }
  for (size_t i = 0; i < vectors.values.size(); ++i) {
    if (!std::isfinite(vectors.values[i])) {
      return InvalidArgument("the vector of the word {} is not finite",
                             Quoted(vectors.words[i / vectors.dimension]));
    }
  }
  return absl::OkStatus();
}

std::shared_ptr<const Embedding> MakeEmbedding(const std::shared_ptr<const WordVectors>& vectors) {
  std::vector<std::string> words(vectors->words.size());
  std::ranges::transform(vectors->words, words.begin(), FoldedText);
  return std::make_shared<Embedding>(Embedding{vectors->dimension, Vocabulary(std::move(words)),
                                               Buffer<float>::View(vectors->values, vectors)});
}

FeatureLabel WordVectorMap::Label(size_t j, ColumnNames names) const {
  return {fmt::format("{}[{}]", names[column], j), {column}};
}

bool WordVectorMap::Suits(const Schema& columns) const {
  return HasType(columns, column, ColumnType::kText) && tokenizer_version == kTokenizerVersion &&
         embedding && embedding->dimension > 0 && embedding->words.size() > 0 &&
         embedding->values.size() % embedding->dimension == 0 &&
         embedding->values.size() / embedding->dimension == embedding->words.size() &&
         std::ranges::all_of(embedding->values, [](float x) { return std::isfinite(x); });
}

size_t WordVectorMap::Bytes(const MapInputs& inputs) const {
  return inputs.rows() * width() * sizeof(double);
}

absl::Status WordVectorMap::Build(const MapInputs& inputs,
                                  std::vector<FeatureBlock>& blocks) const {
  const auto& cells = std::get<Strings>(inputs.column(column).cells);
  std::vector<double> values(inputs.rows() * width());
  inputs.ForRowRuns(1000 + 10 * width(), [&](size_t begin, size_t end) {
    Tokenizer tokenizer;
    for (size_t row = begin; row < end; ++row) {
      if (cells.codes[row] < 0) continue;
      const std::span<double> mean(&values[row * width()], width());
      double known = 0;
      tokenizer.ForEachTerm(cells.dictionary[cells.codes[row]], [&](std::string_view word) {
        const int32_t index = embedding->words.Find(word);
        if (index < 0) return;
        const float* vector = &embedding->values[index * mean.size()];
        for (size_t j = 0; j < mean.size(); ++j) mean[j] += vector[j];
        known += 1;
      });
      for (double& sum : mean) sum /= std::max(known, 1.0);
    }
  });
  blocks.emplace_back(
      DenseBlock{.width = width(), .doubles = std::move(values), .row_major = true});
  return absl::OkStatus();
}

absl::Status MeanWordVectorSpec::Fit(const std::vector<size_t>& columns, MapFitter& fitter) const {
  for (const size_t column : columns) {
    RETURN_IF_ERROR(
        fitter.Place(column, WordVectorMap{.column = column, .embedding = fitter.embedding()}));
  }
  return absl::OkStatus();
}

}  // namespace linserve
