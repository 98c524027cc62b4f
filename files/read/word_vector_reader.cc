#include "files/read/word_vector_reader.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "files/read/number.h"
#include "files/read/vector_cell.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

constexpr size_t kMaxDimension = 65536;
constexpr std::string_view kFastTextMagic = "\xba\x16\x4f\x2f";

bool ParseCount(std::string_view word, uint64_t& count) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  return error == std::errc() && end == word.data() + word.size();
}

// Fills `values` from the end of the line and returns the rest, since a few of GloVe's words hold
// spaces. Gives nothing where the line has too few numbers, or too many.
std::optional<std::string_view> SplitTextEntry(std::string_view line, std::span<float> values) {
  const auto take_last_number = [&]() -> std::optional<double> {
    const size_t gap = line.find_last_of(" \t");
    if (gap == std::string_view::npos) return std::nullopt;
    const std::optional<double> number = ParsePlainNumber(line.substr(gap + 1));
    if (number) line = Trim(line.substr(0, gap));
    return number;
  };
  for (size_t i = values.size(); i-- > 0;) {
    const std::optional<double> number = take_last_number();
    if (!number) return std::nullopt;
    const bool fits = std::abs(*number) <= std::numeric_limits<float>::max();
    values[i] = fits ? static_cast<float>(*number) : NAN;
  }
  return take_last_number() ? std::nullopt : std::optional(line);
}

}  // namespace

WordVectorReader::WordVectorReader(const std::string& path, size_t block_bytes)
    : input_(OpenPath(path), "", block_bytes), block_bytes_(block_bytes) {
  if (input_.window().starts_with(kFastTextMagic)) {
    Fail("{} is a fastText model. Pass its .vec file.", input_.name());
  }
  std::string_view first = input_.NextLine().value_or("");
  if (ReadCounts(first)) {
    if (dimension_ > 0 && dimension_ <= kMaxDimension) {
      binary_ = !IsTextEntry(input_.NextLine().value_or(""));
    }
  } else {
    TakeWord(first);
    while (ParsePlainNumber(TakeWord(first))) ++dimension_;
  }
  if (dimension_ == 0 || dimension_ > kMaxDimension) {
    Fail("{} is not a word2vec, GloVe or fastText file with 1 to {} numbers a word", input_.name(),
         kMaxDimension);
  }
  input_.Rewind();
  input_.StopReplaying();
  if (declared_words_) input_.NextLine();
}

bool WordVectorReader::ReadCounts(std::string_view line) {
  uint64_t words = 0;
  uint64_t dimension = 0;
  if (!ParseCount(TakeWord(line), words) || !ParseCount(TakeWord(line), dimension)) return false;
  if (!TakeWord(line).empty()) return false;
  declared_words_ = words;
  dimension_ = dimension;
  return true;
}

// A text entry of the wrong length is still text, and is refused as such.
bool WordVectorReader::IsTextEntry(std::string_view line) const {
  TakeWord(line);
  size_t numbers = 0;
  while (ParsePlainNumber(TakeWord(line))) ++numbers;
  return Trim(line).empty() && numbers >= std::min<size_t>(dimension_, 2);
}

std::optional<std::string_view> WordVectorReader::NextTextEntry(std::vector<float>& values) {
  std::optional<std::string_view> line;
  do {
    line = input_.NextLine();
    if (!line) return std::nullopt;
  } while (Trim(*line).empty());
  values.resize(values.size() + dimension_);
  const auto word = SplitTextEntry(Trim(*line), std::span(values).last(dimension_));
  if (!word) {
    Fail("{}: this is not a word and {} numbers", input_.Where(input_.line() - 1), dimension_);
  }
  return word;
}

std::optional<std::string_view> WordVectorReader::NextBinaryEntry(std::vector<float>& values) {
  static_assert(std::endian::native == std::endian::little);
  const size_t vector_bytes = dimension_ * sizeof(float);
  size_t gap = input_.window().find(' ');
  while (gap == std::string_view::npos || input_.window().size() <= gap + vector_bytes) {
    if (!input_.Extend()) {
      if (input_.window().find_first_not_of("\r\n") == std::string_view::npos) return std::nullopt;
      Fail("{} ends in the middle of word {}", input_.name(), words_read_ + 1);
    }
    gap = input_.window().find(' ');
  }
  std::string_view word = input_.window().substr(0, gap);
  if (word.starts_with('\n')) word.remove_prefix(1);
  values.resize(values.size() + dimension_);
  std::memcpy(&values[values.size() - dimension_], &input_.window()[gap + 1], vector_bytes);
  input_.Consume(gap + 1 + vector_bytes, 0);
  return word;
}

std::optional<WordVectors> WordVectorReader::Next() {
  WordVectors chunk{.dimension = static_cast<uint32_t>(dimension_)};
  for (size_t bytes = 0; bytes < block_bytes_;) {
    const auto word = binary_ ? NextBinaryEntry(chunk.values) : NextTextEntry(chunk.values);
    if (!word) break;
    ++words_read_;
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(std::span(chunk.values).last(dimension_), is_finite)) {
      Fail("{}: the vector of word {}, {}, is not finite", input_.name(), words_read_,
           Quoted(*word));
    }
    if (word->empty() || !IsText(*word)) {
      ++skipped_words_;
      chunk.values.resize(chunk.values.size() - dimension_);
      continue;
    }
    chunk.words.emplace_back(*word);
    bytes += word->size() + dimension_ * sizeof(float);
  }
  if (!chunk.words.empty()) return chunk;
  if (declared_words_ && words_read_ != *declared_words_) {
    Fail("{} declares {} words but holds {}", input_.name(), *declared_words_, words_read_);
  }
  return std::nullopt;
}

}  // namespace linserve::files
