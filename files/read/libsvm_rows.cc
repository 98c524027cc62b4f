#include <array>

#include "files/read/rows.h"
#include "files/read/vector_cell.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

// Two cells a row: the label, and all the index:value entries.
class LibsvmRows : public Rows {
 public:
  LibsvmRows(Input& input, const ReadOptions& options) : input_(input), options_(options) {
    header_ = {.format = FileFormat::kLibsvm,
               .names = {options.label_name, options.features_name},
               .zero_based = options.zero_based};
    if (options.base_is_known) return;
    for (size_t bytes = 0; bytes < options.block_bytes && !header_.zero_based;) {
      const std::optional<Row> row = LibsvmRows::Next();
      if (!row) break;
      header_.zero_based = row->cells[1].starts_with("0:");
      bytes += row->bytes;
    }
    input.Rewind();
  }

  std::optional<Row> Next() override {
    while (const auto line = NextFilledLine(input_, options_)) {
      std::string_view entries = line->substr(0, line->find('#'));
      if (entries.empty()) continue;
      std::string_view rest = entries;
      cells_[0] = "";
      if (const std::string_view word = TakeWord(rest); word.find(':') == std::string_view::npos) {
        cells_[0] = word;
        entries = rest;
      }
      if (Trim(entries).starts_with("qid:")) TakeWord(entries);
      cells_[1] = Trim(entries);
      return Row{input_.line() - 1, line->size(), cells_};
    }
    return std::nullopt;
  }

 private:
  Input& input_;
  const ReadOptions& options_;
  std::array<std::string_view, 2> cells_;
};

}  // namespace

std::unique_ptr<Rows> OpenLibsvmRows(Input& input, const ReadOptions& options) {
  return std::make_unique<LibsvmRows>(input, options);
}

}  // namespace linserve::files
