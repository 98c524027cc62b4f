#include "files/read/rows.h"

#include <algorithm>

#include "files/read/vector_cell.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

// An optional label, then at least one index:value.
bool LooksLikeLibsvm(std::string_view line) {
  const std::string_view first = TakeWord(line);
  if (first.find_first_of(",;") != std::string_view::npos) return false;
  std::string_view word = ParseSparseEntry(first) ? first : TakeWord(line);
  if (word.starts_with("qid:")) word = TakeWord(line);
  return ParseSparseEntry(word).has_value();
}

FileFormat DetectFormat(Input& input, const ReadOptions& options) {
  if (options.format != FileFormat::kUnknown) return options.format;
  if (options.delimiter != 0 || options.no_header) return FileFormat::kCsv;
  while (const auto line = NextFilledLine(input, options)) {
    if (line->starts_with('{')) return FileFormat::kJsonLines;
    if (*line == "[" || (line->starts_with('[') && Trim(line->substr(1)).starts_with('{'))) {
      Fail("{} is one JSON array, not JSON Lines. `jq -c '.[]'` writes one object a line.",
           input.name());
    }
    if (LooksLikeLibsvm(*line)) return FileFormat::kLibsvm;
    // Neither a remark nor a LIBSVM row of zeros, which is a bare label, tells the format.
    const bool bare_label = line->find_first_not_of("+-.0123456789") == std::string_view::npos;
    const bool remark =
        line->starts_with('#') || line->starts_with("//") || line->starts_with("```");
    if (!(remark || bare_label) || input.line() > 100) break;
  }
  return FileFormat::kCsv;
}

}  // namespace

bool IsIgnored(int64_t line, const ReadOptions& options) {
  return std::ranges::any_of(options.ignored_lines, [line](const LineRange& range) {
    return range.first <= line && line <= range.last;
  });
}

void SkipIgnoredLines(Input& input, const ReadOptions& options) {
  while (IsIgnored(input.line(), options) && input.NextLine()) {
  }
}

std::optional<std::string_view> NextFilledLine(Input& input, const ReadOptions& options) {
  for (;;) {
    SkipIgnoredLines(input, options);
    const auto line = input.NextLine();
    if (!line) return std::nullopt;
    input.RequireText(*line, input.line() - 1);
    if (!Trim(*line).empty()) return Trim(*line);
  }
}

std::unique_ptr<Rows> Rows::Open(Input& input, const ReadOptions& options) {
  if (!NextFilledLine(input, options)) Fail("{} is empty", input.name());
  input.Rewind();
  const FileFormat format = DetectFormat(input, options);
  input.Rewind();
  if (format == FileFormat::kJsonLines) return OpenJsonRows(input, options);
  if (format == FileFormat::kLibsvm) return OpenLibsvmRows(input, options);
  return OpenCsvRows(input, options);
}

}  // namespace linserve::files
