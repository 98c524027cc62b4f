#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "files/read/column_encoder.h"
#include "files/read/column_tally.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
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
  std::string text = lowercase ? LowercaseText(cell) : ComposedText(cell);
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

  // Returns the memory that it takes to watch this level.
  size_t Add(int64_t line, const std::string& level) {
    if (spellings_.size() >= kMostLevels) return 0;
    const bool short_enough = level.size() <= kLongestLevel;
    const auto [known, added] =
        spellings_.try_emplace(short_enough ? LowercaseText(level) : std::to_string(line),
                               Witness{line, short_enough ? level : ""});
    if (added) phrases_ += !short_enough || level.find(' ') != std::string::npos;
    if (!added && !clash_ && known->second.cell != level) clash_ = {known->second, {line, level}};
    return added ? 100 + 2 * known->second.cell.size() : 0;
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
    RefuseMarkers();
    const auto clash = case_watch_.Verdict(rows_);
    if (!clash) return;
    Refuse(Flaw("{} differs from {} in line {} only in letter case",
                Cite(clash->second.line, clash->second.cell), Quoted(clash->first.cell),
                clash->first.line)
               .Try("merge such levels", FileOption("lowercase"))
               .Try("keep them apart", "inputs.columns", "COLUMN_TYPE_CATEGORY"));
  }

  void ExpectRefusal() override {
    if (with_unit_.size() <= kMostLevelsWithUnit || 2 * cells_with_unit_ <= cells_read_) return;
    Refuse(Flaw("{} is a number with a unit", Cite(first_with_unit_.line, first_with_unit_.cell))
               .Try("remove the unit")
               .Try("declare a column of categories", "inputs.columns", "COLUMN_TYPE_CATEGORY")
               .Try("leave it out", "inputs.drop"));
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
    if (const size_t most = context_.input.source().max_cell_bytes; cell.size() > most) {
      throw LimitFailure(
          fmt::format("{}, column {}: the cell has {} bytes, and --max-cell-bytes allows {}",
                      context_.input.Where(line), Quoted(request.name), cell.size(), most));
    }
    if (request.from_model) return request.lowercase ? LowercaseText(cell) : std::string(cell);
    std::string text = CanonicalString(cell, request.lowercase);
    if (!request.inferred) return text;
    context_.input.Hold(case_watch_.Add(line, text));
    if (request.want == Want::kAny) WatchForUnit(line, cell);
    if (request.want != Want::kClasses && !plan_.codes) WatchForMarkers(line, cell);
    return text;
  }

  void WatchForMarkers(int64_t line, std::string_view cell) {
    if (words_.size() > kMostOddCells) return;
    const bool number = ParseNumber(cell, {.thousands = true}) ||
                        ParseNumber(cell, {.decimal_comma = true, .thousands = true});
    std::vector<Witness>& seen = number ? numbers_ : words_;
    if (seen.size() < kNumbersForAMarker * kMostOddCells &&
        std::ranges::count(seen, cell, &Witness::cell) == 0) {
      seen.emplace_back().Note(line, cell);
      context_.input.Hold(2 * sizeof(Witness) + seen.back().cell.size());
    }
  }

  // Many distinct numbers beside a few words are quantities with markers, such as <5 and ND,
  // however common the markers are. A scale of answers has up to 7 numbers beside "don't know".
  void RefuseMarkers() {
    constexpr size_t kFewestNumbers = 10;
    if (words_.size() > kMostOddCells ||
        numbers_.size() < std::max(kFewestNumbers, kNumbersForAMarker * words_.size())) {
      return;
    }
    for (const Witness& word : words_) Refuse(word.line, word.cell, "a number");
    odd_cell_repeats_ = true;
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
    if (with_unit_.size() <= kMostLevelsWithUnit)
      with_unit_.insert(std::hash<std::string_view>()(cell));
  }

  void WarnOfMergedMissing() {
    if (!plan_.request.inferred || plan_.request.want != Want::kAny ||
        !case_watch_.HasLevels(rows_))
      return;
    // Only these two are also words: North America, Namibia, "not applicable".
    for (const Witness& word : {missing_.first_missing, missing_.other_missing}) {
      if (!missing_.other_missing || (word.cell != "NA" && word.cell != "N/A")) continue;
      context_.warnings.push_back(
          Flaw("{} is read as missing, though the column has another spelling of that",
               Cite(word.line, word.cell))
              .In(plan_.request.name)
              .Try("say so if it is a level", "inputs.columns", "COLUMN_TYPE_CATEGORY"));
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
  static constexpr size_t kMostLevelsWithUnit = 20;  // as "36 months" and "60 months" are
  std::set<size_t> with_unit_;                       // hashes of the first few
  Witness first_with_unit_;
  static constexpr size_t kNumbersForAMarker = 3;
  std::vector<Witness> numbers_;  // the first few distinct cells that are numbers
  std::vector<Witness> words_;    // and the others
};

}  // namespace

std::unique_ptr<ColumnEncoder> MakeStringEncoder(const ColumnPlan& plan, EncoderContext& context) {
  return std::make_unique<StringEncoder>(plan, context);
}

}  // namespace linserve::files
