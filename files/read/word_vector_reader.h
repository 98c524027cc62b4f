#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/read/input.h"

namespace linserve::files {

// As many word vectors as make one message.
struct WordVectors {
  uint32_t dimension = 0;
  std::vector<std::string> words;
  std::vector<float> values;  // word after word
};

// Streams a word2vec file (binary or text), a GloVe file or a fastText .vec file.
class WordVectorReader {
 public:
  explicit WordVectorReader(const std::string& path, size_t block_bytes = size_t{1} << 20);

  // The next vectors, or nothing at the end of the file.
  std::optional<WordVectors> Next();

  // Words left out because they are not UTF-8: word2vec cuts long words in mid-character.
  int64_t skipped_words() const { return skipped_words_; }
  std::optional<double> fraction_read() const { return input_.fraction_read(); }

 private:
  bool ReadCounts(std::string_view line);
  bool IsTextEntry(std::string_view line) const;
  // Each appends the entry's values and returns its word.
  std::optional<std::string_view> NextTextEntry(std::vector<float>& values);
  std::optional<std::string_view> NextBinaryEntry(std::vector<float>& values);

  Input input_;
  size_t block_bytes_;
  size_t dimension_ = 0;
  std::optional<uint64_t> declared_words_;
  bool binary_ = false;
  uint64_t words_read_ = 0;
  int64_t skipped_words_ = 0;
};

}  // namespace linserve::files
