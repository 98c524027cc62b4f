#include "server/codec/feature_codec.h"

#include <random>

#include <gtest/gtest.h>

#include "core/features/feature_state.h"

namespace linserve::server {
namespace {

Schema SchemaOfEveryType() {
  return {{"x", ColumnType::kNumber},
          {"c", ColumnType::kCategory},
          {"s", ColumnType::kText},
          {"t", ColumnType::kTimestamp},
          {"v", ColumnType::kVector, 2}};
}

Table RowOfEveryType() {
  const Strings text = {std::vector<std::string>{"a"}, std::vector<int32_t>{0}};
  return *Table::Create({{"x", Numbers{std::vector{2.0}}},
                         {"c", text},
                         {"s", text},
                         {"t", Integers{Integers::Kind::kTimestamp, std::vector<int64_t>{5}}},
                         {"v", DenseVectors{2, std::vector{1.0, 2.0}}}});
}

storage::v1::FeatureSet EveryMapEncoded() {
  const Vocabulary words(std::vector<std::string>{"a", "b"});
  const auto embedding = std::make_shared<Embedding>(Embedding{1, words, std::vector{1.0F, 2.0F}});
  const FeatureState state = {
      {"x", "c", "s", "t", "v", "d"},
      {{Operation::kSum, 0, 0}},
      {0, 1},
      {0},
      {1},
      {NumberMap{5, 0.5}, MissingMap{0},
       TablesMap::Of(
           {{.column = 1, .kind = AxisKind::kLevels, .levels = words, .missing_slot = true}}),
       PolynomialMap{{0, 5}, {1, 2}, {{-1, 0}, {0, 1}}}, GaussianMap{{0}, {1}, {{{3}, 2}}},
       BagOfWordsMap{2,
                     kTokenizerVersion,
                     {.ngrams = 2, .stemmer = "english"},
                     TermWeighting::kTfIdf,
                     words,
                     {1, 2}},
       WordVectorMap{2, kTokenizerVersion, embedding},
       TimestampMap{3, {{86'400'000'000, 1}}, {1, 2, 3}}, DenseVectorMap{4, {1, 2}},
       SparseVectorMap{4, 2}}};
  storage::v1::FeatureSet message;
  EncodeFeatures(FeatureSet(state), &message);
  return message;
}

TEST(FeatureCodec, DecodesAllThatItEncodes) {
  const absl::StatusOr<FeatureSet> decoded = DecodeFeatures(EveryMapEncoded(), SchemaOfEveryType());
  ASSERT_TRUE(decoded.ok());
  storage::v1::FeatureSet again;
  EncodeFeatures(*decoded, &again);
  EXPECT_EQ(again.SerializeAsString(), EveryMapEncoded().SerializeAsString());
}

TEST(FeatureCodec, NamesATokenizerVersionThatItLacks) {
  storage::v1::FeatureSet message = EveryMapEncoded();
  message.mutable_maps(5)->mutable_bag_of_words()->set_tokenizer_version(7);
  EXPECT_EQ(std::string(DecodeFeatures(message, SchemaOfEveryType()).status().message()),
            "the model needs tokeniser version 7, and this server has version 1");
}

TEST(FeatureCodec, DamagedBytesAreRefusedOrGiveBlocksOfTheRightWidth) {
  const std::string sound = EveryMapEncoded().SerializeAsString();
  std::mt19937 engine(1);
  size_t refused = 0;
  size_t built = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string bytes = sound;
    bytes[engine() % bytes.size()] ^= static_cast<char>(1 << engine() % 7);
    storage::v1::FeatureSet message;
    if (!message.ParseFromString(bytes)) continue;
    const absl::StatusOr<FeatureSet> features = DecodeFeatures(message, SchemaOfEveryType());
    if (!features.ok()) {
      ++refused;
      continue;
    }
    Warnings warnings;
    const auto blocks = features->Build(RowOfEveryType(), {.precise = true}, &warnings);
    if (!blocks.ok()) continue;
    size_t width = 0;
    for (const FeatureBlock& block : *blocks) {
      width += std::visit([](const auto& kind) { return kind.width; }, block);
    }
    ASSERT_EQ(width, features->SourceRuns().back().end);
    ++built;
  }
  EXPECT_GT(refused, 500U);
  EXPECT_GT(built, 500U);
}

}  // namespace
}  // namespace linserve::server
