#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/data/unicode.h"

struct sb_stemmer;

namespace linserve {

// Stored with each model. Any change to how text becomes terms needs a new version beside this one.
inline constexpr uint32_t kTokenizerVersion = 1;
inline constexpr uint32_t kMaxNgrams = 8;

// What counts as a term.
struct TermRules {
  uint32_t ngrams = 1;  // the longest run of words
  std::string stemmer;  // empty, or one that passes IsStemmer
  // Above zero, the terms are instead the runs of so many characters. They cross words and keep
  // punctuation. The text gains a space at each end, and any white space counts as one space.
  uint32_t shortest_chars = 0;
  uint32_t longest_chars = 0;
};

// The languages that have a stemmer.
std::vector<std::string> StemmerLanguages();
bool IsStemmer(const std::string& language);

// Cuts folded text into words: runs of letters, digits, marks and connectors, or single Chinese
// characters and hiragana, which are written without spaces. One thread may use it at a time.
class Tokenizer {
 public:
  explicit Tokenizer(const TermRules& rules = {});

  // Gives each term. Runs of words are joined by spaces.
  void ForEachTerm(std::string_view text, absl::FunctionRef<void(std::string_view)> use);

 private:
  void AddWord(std::string_view word, absl::FunctionRef<void(std::string_view)> use);
  void AddCharacters(const std::string& text, absl::FunctionRef<void(std::string_view)> use);

  uint32_t ngrams_;
  uint32_t shortest_chars_;
  uint32_t longest_chars_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
  std::string words_;           // the text's words so far, each followed by a space
  std::vector<size_t> starts_;  // of each in `words_`
};

}  // namespace linserve
