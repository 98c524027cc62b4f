#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "client/cli/failure.h"
#include "client/cli/read/column_encoder.h"
#include "client/cli/read/column_tally.h"
#include "client/cli/text/names.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

// "3.0" is the level "3": a spreadsheet or pandas adds the zeros without being asked.
std::string_view WithoutZeroFraction(std::string_view cell) {
  const size_t first_digit = cell.starts_with('-') ? 1 : 0;
  const size_t mark = cell.find_first_not_of("0123456789", first_digit);
  if (mark == cell.npos || mark == first_digit || (cell[mark] != '.' && cell[mark] != ','))
    return cell;
  const std::string_view fraction = cell.substr(mark + 1);
  const bool zeros = fraction == "0" || fraction == "00";
  return zeros ? cell.substr(0, mark) : cell;
}

// The one spelling of a string, whichever system saved it.
std::string CanonicalString(std::string_view cell, bool lowercase) {
  cell = WithoutZeroFraction(cell);
  std::string text = lowercase ? Lowercase(cell) : Composed(cell);
  if (text.find('\r') == std::string::npos) return text;
  std::string with_line_feeds;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') with_line_feeds += text[i] == '\r' ? '\n' : text[i];
  }
  return with_line_feeds;
}

// Watches a column for levels that differ only in letter case. A column with very many different
// cells holds text or identifiers, where that is no mistake.
class CaseWatch {
 public:
  struct Clash {
    Witness first;
    Witness second;
  };

  void Add(int64_t line, const std::string& level) {
    if (spellings_.size() >= kMostLevels) return;
    const bool short_enough = level.size() <= kLongestLevel;
    const auto [known, added] =
        spellings_.try_emplace(short_enough ? Lowercase(level) : std::to_string(line),
                               Witness{line, short_enough ? level : ""});
    if (added) phrases_ += !short_enough || level.find(' ') != std::string::npos;
    if (!added && !clash_ && known->second.cell != level) clash_ = {known->second, {line, level}};
  }

  std::optional<Clash> Verdict(size_t rows) const {
    const bool free_text = 2 * phrases_ > spellings_.size() && 2 * spellings_.size() > rows;
    return spellings_.size() >= kMostLevels || free_text ? std::nullopt : clash_;
  }

 private:
  static constexpr size_t kMostLevels = 1000;
  static constexpr size_t kLongestLevel = 100;

  std::unordered_map<std::string, Witness> spellings_;
  size_t phrases_ = 0;
  std::optional<Clash> clash_;
};

// Codes the cells of each chunk against a dictionary. All the work on a string is done only the
// first time that a chunk holds it.
class StringEncoder : public ColumnEncoder {
 public:
  StringEncoder(const ColumnPlan& plan, EncoderContext& context) : ColumnEncoder(plan, context) {
    for (const std::string& label : plan.request.labels) {
      labels_.try_emplace(CanonicalString(label, false), label);
    }
    for (const std::string& label : plan.request.labels) labels_[label] = label;
  }

  size_t Add(int64_t line, std::string_view cell) override {
    ++rows_;
    const auto known = codes_.find(absl::string_view(cell.data(), cell.size()));
    if (known != codes_.end()) {
      column_.codes.push_back(known->second);
      return sizeof(int32_t);
    }
    std::optional<std::string> text = Read(line, cell);
    int32_t code = -1;
    if (text && *text == cell && !respelled_) {
      code = static_cast<int32_t>(column_.dictionary.size());
      column_.dictionary.push_back(*std::move(text));
    } else if (text) {
      code = CodeOfRespelled(*std::move(text));
    }
    codes_.emplace(cell, code);
    column_.codes.push_back(code);
    return sizeof(int32_t) + cell.size();
  }

  ChunkColumn Take() override {
    if (!unknown_labels_.empty()) {
      Fail("{} is not a label of the model.{}\n  The model knows {}.",
           Cite(unknown_line_, unknown_labels_.front()),
           unknown_labels_.size() > 1
               ? fmt::format(" Nor is {}.", QuotedList(std::span(unknown_labels_).subspan(1)))
               : Suggestion(unknown_labels_.front(), plan_.request.labels),
           QuotedList(plan_.request.labels));
    }
    codes_.clear();
    positions_.clear();
    respelled_ = false;
    return ColumnEncoder::Take();
  }

  void Finish() override {
    const auto clash = case_watch_.Verdict(rows_);
    if (!clash) return;
    Fail(
        "{0} differs from {1} in line {2} only in letter case. Pass --lowercase {3} to merge such "
        "levels, or --categorical {3} to keep them apart.",
        Cite(clash->second.line, clash->second.cell), Quoted(clash->first.cell), clash->first.line,
        ShellWord(plan_.request.name));
  }

 private:
  // The string to send, or nothing for a missing cell.
  std::optional<std::string> Read(int64_t line, std::string_view cell) {
    if (!labels_.empty()) return ReadLabel(line, cell);
    if (IsMissing(cell)) return std::nullopt;
    std::string text = CanonicalString(cell, plan_.request.lowercase);
    if (plan_.request.inferred) case_watch_.Add(line, text);
    return text;
  }

  std::optional<std::string> ReadLabel(int64_t line, std::string_view cell) {
    auto label = labels_.find(std::string(cell));
    if (label == labels_.end()) {
      label = labels_.find(CanonicalString(cell, plan_.request.lowercase));
    }
    if (label != labels_.end()) return label->second;
    if (IsMissing(cell) || IsMissing(WithoutZeroFraction(cell))) return std::nullopt;
    if (unknown_labels_.empty()) unknown_line_ = line;
    unknown_labels_.emplace_back(cell);
    return std::nullopt;
  }

  // Once two cells can give one string, the dictionary needs an index of its own to stay distinct.
  int32_t CodeOfRespelled(std::string text) {
    respelled_ = true;
    for (size_t i = positions_.size(); i < column_.dictionary.size(); ++i) {
      positions_.emplace(column_.dictionary[i], i);
    }
    const auto [position, added] = positions_.try_emplace(text, column_.dictionary.size());
    if (added) column_.dictionary.push_back(std::move(text));
    return position->second;
  }

  absl::flat_hash_map<std::string, int32_t> codes_;      // by cell
  absl::flat_hash_map<std::string, int32_t> positions_;  // by dictionary entry
  bool respelled_ = false;
  size_t rows_ = 0;
  CaseWatch case_watch_;
  std::unordered_map<std::string, std::string> labels_;  // from a spelling to the model's own
  std::vector<std::string> unknown_labels_;
  int64_t unknown_line_ = 0;
};

}  // namespace

std::unique_ptr<ColumnEncoder> MakeStringEncoder(const ColumnPlan& plan, EncoderContext& context) {
  return std::make_unique<StringEncoder>(plan, context);
}

}  // namespace linserve::cli
