#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <set>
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

  bool HasLevels(size_t rows) const {
    const bool free_text = 2 * phrases_ > spellings_.size() && 2 * spellings_.size() > rows;
    return spellings_.size() < kMostLevels && !free_text;
  }

  std::optional<Clash> Verdict(size_t rows) const {
    return HasLevels(rows) ? clash_ : std::nullopt;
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
  using ColumnEncoder::ColumnEncoder;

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
    codes_.clear();
    positions_.clear();
    respelled_ = false;
    return ColumnEncoder::Take();
  }

  void Finish() override {
    WarnOfMergedMissing();
    const auto clash = case_watch_.Verdict(rows_);
    if (!clash) return;
    Fail(
        "{0} differs from {1} in line {2} only in letter case. Pass --lowercase {3} to merge such "
        "levels, or --categorical {3} to keep them apart.",
        Cite(clash->second.line, clash->second.cell), Quoted(clash->first.cell), clash->first.line,
        ShellWord(plan_.request.name));
  }

  std::string ExpectedRefusal() const override {
    constexpr size_t kMostLevelsWithUnit = 20;  // as "36 months" and "60 months" are
    if (with_unit_.size() <= kMostLevelsWithUnit || 2 * cells_with_unit_ <= cells_read_) return "";
    return fmt::format(
        "{0} is a number with a unit. Remove the unit, or pass --categorical {1} or --drop {1}.",
        Cite(first_with_unit_.line, first_with_unit_.cell), ShellWord(plan_.request.name));
  }

 private:
  // The string to send, or nothing for a missing cell. A model reads its own levels, in whatever
  // spelling. Training gets one spelling of each.
  std::optional<std::string> Read(int64_t line, std::string_view cell) {
    const ColumnRequest& request = plan_.request;
    if (IsMissing(cell) || context_.markers.Match(WithoutZeroFraction(cell))) {
      if (cell.empty() || !context_.markers.Match(cell)) missing_.AddMissingLevel(line, cell);
      return std::nullopt;
    }
    if (request.from_model) return request.lowercase ? Lowercase(cell) : std::string(cell);
    std::string text = CanonicalString(cell, request.lowercase);
    if (request.inferred) case_watch_.Add(line, text);
    if (request.inferred && request.want == Want::kAny) WatchForUnit(line, cell);
    return text;
  }

  void WatchForUnit(int64_t line, std::string_view cell) {
    constexpr size_t kMostWatched = 1000;
    constexpr size_t kLongestUnit = 12;
    if (cells_read_ == kMostWatched) return;
    ++cells_read_;
    const size_t end = cell.find_last_of("0123456789") + 1;
    const std::string_view unit = cell.substr(end);
    if (unit.empty() || unit.size() > kLongestUnit || !ParsePlainNumber(cell.substr(0, end)))
      return;
    first_with_unit_.Note(line, cell);
    if (!first_with_unit_.cell.ends_with(unit)) return;
    ++cells_with_unit_;
    with_unit_.emplace(cell);
  }

  void WarnOfMergedMissing() {
    if (!plan_.request.inferred || plan_.request.want != Want::kAny ||
        !case_watch_.HasLevels(rows_))
      return;
    // Only these two are also words: North America, Namibia, "not applicable".
    for (const Witness& word : {missing_.first_missing, missing_.other_missing}) {
      if (!missing_.other_missing || (word.cell != "NA" && word.cell != "N/A")) continue;
      context_.warnings.push_back(
          fmt::format("{} is read as missing, though the column has another spelling of that. If "
                      "it is a level, pass --categorical {}.",
                      Cite(word.line, word.cell), ShellWord(plan_.request.name)));
      return;
    }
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
  ColumnTally missing_;
  size_t cells_read_ = 0;  // of the first distinct ones
  size_t cells_with_unit_ = 0;
  std::set<std::string, std::less<>> with_unit_;
  Witness first_with_unit_;
};

}  // namespace

std::unique_ptr<ColumnEncoder> MakeStringEncoder(const ColumnPlan& plan, EncoderContext& context) {
  return std::make_unique<StringEncoder>(plan, context);
}

}  // namespace linserve::cli
