#include "files/read/word_vector_reader.h"
#include "client/cli/shared_names.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "files/text/failure.h"
#include "tests/cli/parsed_file.h"
#include "tests/harness/files.h"

namespace linserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

WordVectors ReadVectorFile(const std::string& path) {
  WordVectorReader reader(path, 7);
  WordVectors all;
  while (const std::optional<WordVectors> chunk = reader.Next()) {
    all.dimension = chunk->dimension;
    all.words.insert(all.words.end(), chunk->words.begin(), chunk->words.end());
    all.values.insert(all.values.end(), chunk->values.begin(), chunk->values.end());
  }
  return all;
}

WordVectors ReadVectors(const std::string& content) {
  return ReadVectorFile(harness::TempDir().Write("vectors", content));
}

std::string BinaryEntry(const std::string& word, std::array<float, 2> values) {
  return word + ' ' + std::string(reinterpret_cast<const char*>(values.data()), sizeof values);
}

TEST(WordVectorReader, EveryFormatGivesTheSameVectors) {
  const std::string text = "the 0.5 -1\né 2e0 3 \r\n";
  const std::string the = BinaryEntry("the", {0.5, -1});
  const std::string e = BinaryEntry("é", {2, 3});
  const std::vector<std::string> files = {text, "2 2\n" + text, Gzip(text), "2 2\n" + the + e,
                                          "2 2\n" + the + '\n' + e + '\n'};
  for (const std::string& file : files) {
    const WordVectors vectors = ReadVectors(file);
    EXPECT_EQ(vectors.dimension, 2);
    EXPECT_THAT(vectors.words, ElementsAre("the", "é"));
    EXPECT_THAT(vectors.values, ElementsAre(0.5, -1, 2, 3));
  }
}

TEST(WordVectorReader, WordsMayBeNumbersOrHoldSpacesAndCutWordsAreLeftOut) {
  EXPECT_THAT(ReadVectors("7 1 2\n. . . 3 4\ncaf\xc3 5 6\n").words, ElementsAre("7", ". . ."));
}

TEST(WordVectorReader, RefusesBrokenFiles) {
  const std::map<std::string, std::string> faults = {
      {"a 1 2\nb 1\n", "line 2"},
      {"a 1 2\nb 1 2 3\n", "line 2"},
      {"a 1 2\nb 1 1e99\n", "not finite"},
      {"3 2\na 1 2\n", "declares 3 words but holds 1"},
      {"1 2\n" + BinaryEntry("a", {1, 2}).substr(0, 7), "middle of word 1"},
      {"1 99999999999\n", "is not a word2vec"},
      {"x,y\n1,2\n", "is not a word2vec"},
      {"\xba\x16\x4f\x2f\x0c", ".vec file"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { ReadVectors(fault.first); },
                testing::ThrowsMessage<Failure>(HasSubstr(fault.second)));
  }
}

TEST(WordVectorReader, ReadsPublishedFiles) {
  SKIP_WITHOUT_FILE(harness::DataPath("vectors/glove_76x50.txt"));
  const std::vector<std::tuple<const char*, size_t, size_t, float>> files = {
      {"vectors/glove_76x50.txt", 76, 50, 0.418F},
      {"vectors/lee_fasttext.vec", 1762, 10, -0.65992F},
      {"vectors/euclidean_vectors.bin", 2747, 10, 0x1.af9172p-2F}};
  for (const auto& [name, words, dimension, first] : files) {
    const WordVectors vectors = ReadVectorFile(harness::DataPath(name));
    ASSERT_EQ(vectors.words.size(), words);
    EXPECT_EQ(vectors.words.front(), "the");
    EXPECT_EQ(vectors.values.size(), words * dimension);
    EXPECT_EQ(vectors.values.front(), first);
  }
}

}  // namespace
}  // namespace linserve::cli
