#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/data/tally.h"
#include "core/features/feature_map.h"
#include "core/features/feature_spec.h"
#include "core/features/tokenizer.h"
#include "core/features/vocabulary.h"

namespace linserve {

// One sparse feature for each term seen in training. A missing cell is an empty text.
struct BagOfWordsMap {
  size_t column = 0;
  uint32_t tokenizer_version = kTokenizerVersion;
  TermRules rules;
  TermWeighting weighting = TermWeighting::kTfIdf;
  Vocabulary terms;          // sorted
  std::vector<double> idfs;  // one a term for TF-IDF, else empty

  size_t width() const { return terms.size(); }
  FeatureLabel Label(size_t j, ColumnNames names) const;
  bool Suits(const Schema& columns) const;
  size_t Bytes(const MapInputs& inputs) const;
  absl::Status Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const;
};

// The weight of the rows that hold each term. Fails once there are more than `most_terms`. `memory`
// grows with the terms, by enough for the vocabulary that is made of them too.
absl::StatusOr<Tally> TallyTerms(const Column& texts, const TermRules& rules,
                                 std::span<const double> weights, size_t most_terms,
                                 const Watch* watch, MemoryClaim& memory);

}  // namespace linserve
