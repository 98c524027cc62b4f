#include "server/live/cell_text.h"

#include <cmath>
#include <utility>

#include <absl/time/time.h>

#include "core/data/spelling.h"

namespace linserve::server {
namespace {

struct CellSpeller {
  size_t row;

  std::string operator()(const Numbers& cells) const {
    return std::isnan(cells.values[row]) ? "" : ShortestForm(cells.values[row]);
  }
  std::string operator()(const Integers& cells) const {
    if (!cells.missing.empty() && cells.missing[row]) return "";
    const int64_t value = cells.values[row];
    if (cells.kind == Integers::Kind::kInteger) return std::to_string(value);
    if (cells.kind == Integers::Kind::kBoolean) return value != 0 ? "true" : "false";
    const int32_t offset = cells.OffsetOf(row);
    const absl::TimeZone zone = absl::FixedTimeZone(offset == kNoOffset ? 0 : 60 * offset);
    return absl::FormatTime("%Y-%m-%d%ET%H:%M:%E*S", absl::FromUnixMicros(value), zone) +
           (offset == kNoOffset ? ""
            : offset == 0       ? "Z"
                                : OffsetText(offset));
  }
  std::string operator()(const Strings& cells) const {
    return cells.codes[row] < 0 ? "" : cells.dictionary[cells.codes[row]];
  }
  std::string operator()(const DenseVectors& cells) const {
    std::string text = "[";
    for (size_t i = row * cells.width; i < (row + 1) * cells.width; ++i) {
      const double value = cells.floats.empty() ? cells.doubles[i] : cells.floats[i];
      text += (text.size() > 1 ? "," : "") + (std::isnan(value) ? "null" : ShortestForm(value));
    }
    return text + ']';
  }
  std::string operator()(const SparseVectors& cells) const {
    std::string text;
    for (size_t i = cells.row_starts[row]; i < cells.row_starts[row + 1]; ++i) {
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", cells.indices[i], cells.values[i]);
    }
    return text;
  }
};

}  // namespace

std::string CellText(const Cells& cells, size_t row) { return std::visit(CellSpeller{row}, cells); }

std::string IdText(const Cells& cells, size_t row) {
  return std::string(Trimmed(CellText(cells, row)));
}

Strings TextCells(std::vector<std::string> texts) {
  std::vector<int32_t> codes(texts.size());
  for (size_t row = 0; row < texts.size(); ++row)
    codes[row] = texts[row].empty() ? -1 : static_cast<int32_t>(row);
  return {.dictionary = std::move(texts), .codes = std::move(codes)};
}

}  // namespace linserve::server
