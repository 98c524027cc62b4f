#include "files/flags/file_flags.h"

#include "files/bind/file_options.h"

namespace linserve::files {

Flag::Values Store(google::protobuf::RepeatedPtrField<std::string>& target) {
  return [&target](const std::vector<std::string>& values) {
    target.Assign(values.begin(), values.end());
  };
}

Flag FileFlags::Argument(bool optional) {
  return {"FILE", optional ? "(optional)" : "",
          "CSV, TSV, JSON Lines or LIBSVM, plain or gzipped; - for standard input", Store(path)};
}

FlagGroup FileFlags::Group() {
  using Text = const std::string&;
  // Those that end with ToReadOptions have it check their value.
  return {
      "Reading the file (needed only where a message asks for one)",
      {{"--missing", "VALUE", "A cell that means missing, beside empty, NA, NaN, null and ?",
        Store(*options.mutable_missing())},
       {"--decimal-mark", "point|comma", "The character before a fraction",
        [this](Text text) {
          options.set_decimal_mark(ChoiceValue<v1::DecimalMark>(
              text, {{"point", v1::DECIMAL_MARK_POINT}, {"comma", v1::DECIMAL_MARK_COMMA}}));
        }},
       {"--date-order", "dmy|mdy|ymd", "How to read a date such as 03/04/2020",
        [this](Text text) {
          options.set_date_order(ChoiceValue<v1::DateOrder>(text, {{"dmy", v1::DATE_ORDER_DMY},
                                                                   {"mdy", v1::DATE_ORDER_MDY},
                                                                   {"ymd", v1::DATE_ORDER_YMD}}));
        }},
       {"--years-from", "YEAR", "Two-digit years are the hundred from this one (default: 1969)",
        [this](Text text) {
          options.set_years_from(CountValue(text));
          ToReadOptions(options);
        }},
       {"--lowercase", "COL", "Merge levels that differ only in letter case",
        Store(*options.mutable_lowercase())},
       {"--ignore-lines", "N,N-M,...", "Lines that are not data, such as units or totals",
        [this](const std::vector<std::string>& lists) {
          Store (*options.mutable_ignore_lines())(lists);
          ToReadOptions(options);
        }},
       {"--no-header", "", "The file has no header: columns are column1, column2, ...",
        [this] { options.set_no_header(true); }},
       {"--columns", "NAME,NAME,...", "The file has no header, and these are its columns",
        [this](Text text) { Store (*options.mutable_columns())(SplitAtCommas(text)); }},
       {"--encoding", "NAME", "Such as windows-1252 or utf-16 (default: UTF-8)",
        Store(*options.mutable_encoding())},
       {"--format", "csv|jsonl|libsvm", "The format (default: from the content)",
        [this](Text text) {
          options.set_format(
              ChoiceValue<v1::FileFormat>(text, {{"csv", v1::FILE_FORMAT_CSV},
                                                 {"jsonl", v1::FILE_FORMAT_JSONL},
                                                 {"libsvm", v1::FILE_FORMAT_LIBSVM}}));
        }},
       {"--delimiter", "CHAR|tab|whitespace", "CSV: the separator (default: from the content)",
        [this](Text text) {
          options.set_delimiter(text);
          ToReadOptions(options);
        }},
       {"--literal-quotes", "", "CSV: quotation marks are ordinary characters",
        [this] { options.set_literal_quotes(true); }},
       {"--backslash-escapes", "", "CSV: a quotation mark within a cell is written \\\"",
        [this] { options.set_backslash_escapes(true); }},
       {"--keep-empty-rows", "", "CSV: a row of empty cells is a row of missing ones",
        [this] { options.set_keep_empty_rows(true); }},
       {"--keep-totals", "", "CSV: a row that holds the sums of others is data",
        [this] { options.set_keep_totals(true); }},
       {"--allow-absent", "", "JSON Lines: an absent key is a missing cell",
        [this] { options.set_allow_absent(true); }},
       {"--zero-based", "", "LIBSVM: indices start at 0",
        [this] { options.set_zero_based(true); }}}};
}

}  // namespace linserve::files
