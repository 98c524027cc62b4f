#include "files/bind/file_options.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

constexpr const char* kZeroBasedTag = "linserve.zero-based";
constexpr const char* kYearsFromTag = "linserve.years-from";
constexpr const char* kDelimiterTag = "linserve.delimiter";
// Its value is the columns, one a line.
constexpr const char* kLowercaseTag = "linserve.lowercase";
// For a model with literal levels: how files spell a missing cell, with spaces between.
constexpr const char* kMissingInFilesTag = "linserve.missing-in-files";

// Each cell or line is compared with every entry of these lists.
constexpr size_t kLongestList = 1000;

std::string TagOf(const v1::ModelInfo& model, const char* name) {
  const auto tag = model.tags().find(name);
  return tag == model.tags().end() ? "" : tag->second;
}

char DelimiterValue(const std::string& text) {
  if (text.empty()) return 0;
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "whitespace") return kWhitespace;
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0 || !IsText(text)) {
    Fail("the delimiter {} is not 'tab', 'whitespace' or one ASCII character that can part cells",
         Quoted(text));
  }
  return text.front();
}

int YearValue(const std::string& text) {
  int year = 0;
  if (absl::SimpleAtoi(text, &year) && year >= 1000 && year <= 9900) return year;
  Fail("{} is not a year from 1000 to 9900", Quoted(text));
}

LineRange RangeValue(const std::string& text) {
  const size_t dash = text.find('-');
  LineRange range;
  if (absl::SimpleAtoi(text.substr(0, dash), &range.first) &&
      absl::SimpleAtoi(text.substr(dash + 1), &range.last) && range.first > 0 &&
      range.first <= range.last) {
    return range;
  }
  Fail("{} is not a line or a range of lines, counted from 1", Quoted(text));
}

}  // namespace

ReadOptions ToReadOptions(const v1::FileOptions& given) {
  if (!given.GetReflection()->GetUnknownFields(given).empty() ||
      !v1::FileFormat_IsValid(given.format()) || !v1::DecimalMark_IsValid(given.decimal_mark()) ||
      !v1::DateOrder_IsValid(given.date_order())) {
    Fail("the file's options have an unknown field or value; it may need a newer server");
  }
  ReadOptions options{
      .encoding = given.encoding(),
      .format = static_cast<FileFormat>(given.format()),
      .delimiter = DelimiterValue(given.delimiter()),
      .literal_quotes = given.literal_quotes(),
      .backslash_escapes = given.backslash_escapes(),
      .empty_rows = given.keep_empty_rows() ? EmptyRows::kKeep : EmptyRows::kSkip,
      .totals = given.keep_totals() ? Totals::kKeep : Totals::kRefuse,
      .no_header = given.no_header() || !given.columns().empty(),
      .column_names = {given.columns().begin(), given.columns().end()},
      .allow_absent_keys = given.allow_absent(),
      .zero_based = given.zero_based(),
      .missing_markers = {given.missing().begin(), given.missing().end()},
      .decimal_mark = static_cast<DecimalMark>(given.decimal_mark()),
      .date_order = static_cast<DateOrder>(given.date_order()),
      .years_from = given.has_years_from() ? YearValue(std::to_string(given.years_from())) : 0};
  for (const std::string& list : given.ignore_lines()) {
    for (const std::string& piece : SplitAtCommas(list)) {
      options.ignored_lines.push_back(RangeValue(piece));
    }
  }
  if (std::max(options.ignored_lines.size(), options.missing_markers.size()) > kLongestList) {
    throw LimitFailure(fmt::format(
        "a file's options may list {0} missing markers and {0} ranges of lines", kLongestList));
  }
  return options;
}

void Recall(const v1::InputSpec& inputs, ReadOptions& options) {
  options.missing_markers.insert(options.missing_markers.begin(), inputs.missing_markers().begin(),
                                 inputs.missing_markers().end());
  options.trained_decimal_mark = static_cast<DecimalMark>(inputs.decimal_mark());
  options.trained_date_order = static_cast<DateOrder>(inputs.date_order());
}

void Recall(const v1::ModelInfo& model, ReadOptions& options) {
  options.zero_based |= model.tags().count(kZeroBasedTag) > 0;
  options.trained_delimiter = DelimiterValue(TagOf(model, kDelimiterTag));
  const std::string year = TagOf(model, kYearsFromTag);
  if (options.years_from == 0 && !year.empty()) options.years_from = YearValue(year);
  for (const auto cell : absl::StrSplit(TagOf(model, kMissingInFilesTag), ' ', absl::SkipEmpty())) {
    options.missing_markers.emplace_back(cell);
  }
}

std::vector<std::string> RecallLowercase(const v1::ModelInfo& model) {
  return absl::StrSplit(TagOf(model, kLowercaseTag), '\n', absl::SkipEmpty());
}

void Remember(const ReadOptions& options, const Header& header, const TablePlan& plan,
              v1::TrainRequest& request) {
  v1::InputSpec& inputs = *request.mutable_spec()->mutable_inputs();
  inputs.set_decimal_mark(static_cast<v1::DecimalMark>(plan.decimal_mark));
  inputs.set_date_order(static_cast<v1::DateOrder>(plan.date_order));
  for (const std::string& marker : options.missing_markers) {
    if (std::ranges::count(inputs.missing_markers(), marker) == 0)
      inputs.add_missing_markers(marker);
  }
  std::vector<std::string> lowercase;
  for (const ColumnPlan& column : plan.columns) {
    if (column.request.lowercase) lowercase.push_back(column.request.name);
  }
  auto& tags = *request.mutable_tags();
  if (!lowercase.empty()) tags[kLowercaseTag] = absl::StrJoin(lowercase, "\n");
  if (header.zero_based) tags[kZeroBasedTag] = "true";
  if (options.years_from != 0) tags[kYearsFromTag] = std::to_string(options.years_from);
  // A later file shows a usual delimiter by itself. Commas suggest decimal points, though.
  const char delimiter = header.delimiter;
  const bool usual = delimiter == 0 || kUsualDelimiters.find(delimiter) != std::string_view::npos;
  if (!usual || (delimiter == ',' && plan.decimal_mark == DecimalMark::kComma)) {
    tags[kDelimiterTag] = delimiter == kWhitespace ? "whitespace" : std::string(1, delimiter);
  }
}

}  // namespace linserve::files
