#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/data/schema.h"

namespace linserve {

enum class Operation { kUnspecified, kDifference, kSum, kProduct, kRatio, kLog };
enum class TermWeighting { kUnspecified, kCounts, kNormalized, kTfIdf };

struct DerivedColumn {
  std::string name;
  Operation operation = Operation::kUnspecified;
  std::string left;
  std::string right;
};

struct PolynomialSpec {
  std::vector<uint32_t> degrees;
};

struct GaussianCenter {
  std::vector<double> position;
  double width = 0;
};

struct GaussianSpec {
  std::vector<uint32_t> counts;
  std::vector<GaussianCenter> centers;
};

struct BagOfWordsSpec {
  TermWeighting weighting = TermWeighting::kUnspecified;
  std::optional<uint32_t> ngrams;
  std::string stemmer;
};

struct MeanWordVectorSpec {};

struct FeatureMapSpec {
  std::vector<std::string> columns;
  std::variant<PolynomialSpec, GaussianSpec, BagOfWordsSpec, MeanWordVectorSpec> kind;
};

inline ColumnType TypeTakenBy(const FeatureMapSpec& map) {
  const bool numeric = std::holds_alternative<PolynomialSpec>(map.kind) ||
                       std::holds_alternative<GaussianSpec>(map.kind);
  return numeric ? ColumnType::kNumber : ColumnType::kText;
}

// The user's word vectors, as sent and not yet checked.
struct WordVectors {
  size_t dimension = 0;
  std::vector<std::string> words;
  std::vector<float> values;  // words x dimension
};

// How columns become features.
struct FeatureSpec {
  std::vector<DerivedColumn> derived;
  std::vector<FeatureMapSpec> maps;
  std::optional<bool> intercept;
  std::optional<bool> standardize;
  std::shared_ptr<const WordVectors> word_vectors;  // for training; null in a model's spec
};

}  // namespace linserve
