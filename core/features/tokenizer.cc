#include "core/features/tokenizer.h"

#include <algorithm>
#include <new>

#include <absl/strings/ascii.h>
#include <libstemmer.h>
#include <utf8proc.h>

namespace linserve {
namespace {

enum class CharacterRole { kSeparator, kPart, kMark, kWholeWord };

CharacterRole RoleOf(int32_t code) {
  if (code < 0x80) {
    return absl::ascii_isalnum(code) || code == '_' ? CharacterRole::kPart
                                                    : CharacterRole::kSeparator;
  }
  const utf8proc_category_t category = utf8proc_category(code);
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) {
    return CharacterRole::kMark;
  }
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_PC) {
    return CharacterRole::kSeparator;
  }
  const bool hiragana = code >= 0x3040 && code <= 0x309F;
  const bool ideograph = (code >= 0x3400 && code <= 0x9FFF) || (code >= 0x20000 && code <= 0x3FFFF);
  return hiragana || ideograph ? CharacterRole::kWholeWord : CharacterRole::kPart;
}

const utf8proc_uint8_t* Utf8Bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

std::vector<std::string> StemmerLanguages() {
  std::vector<std::string> languages;
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) {
    languages.emplace_back(*name);
  }
  return languages;
}

bool IsStemmer(const std::string& language) {
  const std::vector<std::string> languages = StemmerLanguages();
  return std::ranges::find(languages, language) != languages.end();
}

Tokenizer::Tokenizer(const TermRules& rules)
    : ngrams_(rules.ngrams),
      shortest_chars_(rules.shortest_chars),
      longest_chars_(rules.longest_chars),
      stemmer_(rules.stemmer.empty() ? nullptr : sb_stemmer_new(rules.stemmer.c_str(), "UTF_8"),
               sb_stemmer_delete) {}

void Tokenizer::ForEachTerm(std::string_view text, absl::FunctionRef<void(std::string_view)> use) {
  words_.clear();
  starts_.clear();
  const std::string folded = FoldedText(text);
  if (longest_chars_ > 0) return AddCharacters(folded, use);
  size_t start = 0;
  CharacterRole open = CharacterRole::kSeparator;  // the role that began the current run
  for (size_t at = 0; at <= folded.size();) {
    int32_t code = static_cast<unsigned char>(folded[at]);  // 0 at the end, which closes a word
    const auto length = code < 0x80 ? 1 : utf8proc_iterate(Utf8Bytes(folded) + at, -1, &code);
    const CharacterRole role = RoleOf(code);
    // A mark belongs to whatever it follows.
    if (role != CharacterRole::kMark && (role != open || role == CharacterRole::kWholeWord)) {
      if (open != CharacterRole::kSeparator) {
        AddWord(std::string_view(folded).substr(start, at - start), use);
      }
      start = at;
      open = role;
    }
    at += std::max<ptrdiff_t>(length, 1);
  }
}

void Tokenizer::AddWord(std::string_view word, absl::FunctionRef<void(std::string_view)> use) {
  if (stemmer_) {
    const sb_symbol* stem =
        sb_stemmer_stem(stemmer_.get(), Utf8Bytes(word), static_cast<int>(word.size()));
    if (stem == nullptr) throw std::bad_alloc();
    word = {reinterpret_cast<const char*>(stem),
            static_cast<size_t>(sb_stemmer_length(stemmer_.get()))};
  }
  if (ngrams_ == 1) return use(word);
  starts_.push_back(words_.size());
  words_ += word;
  for (size_t n = 1; n <= std::min<size_t>(ngrams_, starts_.size()); ++n) {
    use(std::string_view(words_).substr(starts_[starts_.size() - n]));
  }
  words_ += ' ';
}

void Tokenizer::AddCharacters(const std::string& text,
                              absl::FunctionRef<void(std::string_view)> use) {
  words_ = " " + text + " ";
  std::ranges::replace_if(words_, absl::ascii_isspace, ' ');
  const auto both_blank = [](char a, char b) { return a == ' ' && b == ' '; };
  words_.erase(std::unique(words_.begin(), words_.end(), both_blank), words_.end());
  if (words_ == " ") return;
  for (size_t at = 0; at <= words_.size(); ++at) {
    const bool continues_character = (words_[at] & 0xC0) == 0x80;
    if (!continues_character) starts_.push_back(at);
  }
  for (size_t n = shortest_chars_; n <= longest_chars_; ++n) {
    for (size_t i = 0; i + n < starts_.size(); ++i) {
      use(std::string_view(words_).substr(starts_[i], starts_[i + n] - starts_[i]));
    }
  }
}

}  // namespace linserve
