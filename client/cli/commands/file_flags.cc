#include "client/cli/commands/file_flags.h"

#include "client/cli/failure.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

char DelimiterValue(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0 || !IsText(text)) {
    Fail("{} is not 'tab' or one ASCII character that can part cells", Quoted(text));
  }
  return text.front();
}

std::vector<LineRange> LineRanges(const std::vector<std::string>& lists) {
  std::vector<LineRange> ranges;
  for (const std::string& list : lists) {
    for (const std::string& piece : SplitAtCommas(list)) {
      const size_t dash = piece.find('-');
      const LineRange range = {CountValue(piece.substr(0, dash)),
                               CountValue(piece.substr(dash + 1))};
      if (range.first == 0 || range.last < range.first) {
        Fail("{} is not a line or a range of lines, counted from 1", Quoted(piece));
      }
      ranges.push_back(range);
    }
  }
  return ranges;
}

}  // namespace

int YearValue(const std::string& text) {
  const uint32_t year = CountValue(text);
  if (year < 1000 || year > 9900) Fail("{} is not a year from 1000 to 9900", Quoted(text));
  return static_cast<int>(year);
}

Flag FileFlags::Argument() {
  return {"FILE", "", "CSV, TSV, JSON Lines or LIBSVM, plain or gzipped; - for standard input",
          Store(options.path)};
}

FlagGroup FileFlags::Group() {
  using Text = const std::string&;
  return {"Reading the file (needed only where a message asks for one)",
          {{"--missing", "VALUE", "A cell that means missing, beside empty, NA, NaN, null and ?",
            Store(options.missing_markers)},
           {"--decimal-mark", "point|comma", "The character before a fraction",
            [this](Text text) {
              options.decimal_mark = ChoiceValue<DecimalMark>(
                  text, {{"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}});
            }},
           {"--date-order", "dmy|mdy|ymd", "How to read a date such as 03/04/2020",
            [this](Text text) {
              options.date_order = ChoiceValue<DateOrder>(
                  text,
                  {{"dmy", DateOrder::kDmy}, {"mdy", DateOrder::kMdy}, {"ymd", DateOrder::kYmd}});
            }},
           {"--years-from", "YEAR", "Two-digit years are the hundred from this one (default: 1969)",
            [this](Text text) { options.years_from = YearValue(text); }},
           {"--lowercase", "COL", "Merge levels that differ only in letter case", Store(lowercase)},
           {"--ignore-lines", "N,N-M,...", "Lines that are not data, such as units or totals",
            [this](const std::vector<std::string>& lists) {
              options.ignored_lines = LineRanges(lists);
            }},
           {"--no-header", "", "The file has no header: columns are column1, column2, ...",
            Store(options.no_header)},
           {"--columns", "NAME,NAME,...", "The file has no header, and these are its columns",
            [this](Text text) {
              options.no_header = true;
              options.column_names = SplitAtCommas(text);
            }},
           {"--encoding", "NAME", "Such as windows-1252 or utf-16 (default: UTF-8)",
            Store(options.encoding)},
           {"--format", "csv|jsonl|libsvm", "The format (default: from the content)",
            [this](Text text) {
              options.format = ChoiceValue<FileFormat>(text, {{"csv", FileFormat::kCsv},
                                                              {"jsonl", FileFormat::kJsonLines},
                                                              {"libsvm", FileFormat::kLibsvm}});
            }},
           {"--delimiter", "CHAR|tab", "CSV: the separator (default: from the content)",
            [this](Text text) { options.delimiter = DelimiterValue(text); }},
           {"--literal-quotes", "", "CSV: quotation marks are ordinary characters",
            Store(options.literal_quotes)},
           {"--backslash-escapes", "", "CSV: a quotation mark within a cell is written \\\"",
            Store(options.backslash_escapes)},
           {"--keep-empty-rows", "", "CSV: a row of empty cells is a row of missing ones",
            [this] { options.empty_rows = EmptyRows::kKeep; }},
           {"--allow-absent", "", "JSON Lines: an absent key is a missing cell",
            Store(options.allow_absent_keys)},
           {"--zero-based", "", "LIBSVM: indices start at 0", Store(options.zero_based)}}};
}

}  // namespace linserve::cli
