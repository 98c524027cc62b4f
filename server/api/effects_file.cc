#include "server/api/effects_file.h"

#include <cmath>

#include "core/features/grid.h"
#include "files/read/input.h"
#include "files/read/number.h"
#include "files/read/rows.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"
#include "files/write/csv_writer.h"

namespace linserve::server {
namespace {

constexpr const char* kFileName = "the effects";

// No effect or knot is written with a mark between its thousands, so a comma is a decimal mark.
EffectCell CellOf(const files::Row& row, std::optional<size_t> column) {
  const std::string_view text = column ? row.cells[*column] : "";
  return {.text = std::string(text),
          .number = files::ParseNumber(text, {.decimal_comma = text.find(',') != text.npos})};
}

std::vector<EffectRow> ReadRows(std::string_view bytes, size_t max_rows) {
  const auto read = [&](char* to, size_t room) {
    const size_t count = bytes.copy(to, room);
    bytes.remove_prefix(count);
    return count;
  };
  const files::ReadOptions options{.format = files::FileFormat::kCsv,
                                   .sought_names = {"term", "effect"}};
  files::Input input({.name = kFileName, .read = read}, "", options.block_bytes);
  const std::unique_ptr<files::Rows> reader = files::Rows::Open(input, options);
  const std::vector<std::string>& names = reader->header().names;
  const auto find = [&](const std::string& name) -> std::optional<size_t> {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(found - names.begin());
  };
  for (const char* name : {"term", "value", "effect"}) {
    if (std::ranges::count(names, name) != 1)
      files::Fail("{}, line {}: it needs one column '{}'", kFileName,
                  std::max<int64_t>(reader->header().line, 1), name);
  }
  std::vector<std::optional<size_t>> slots = {find("value")};
  for (size_t a = 2; a <= kMaxAxes; ++a) slots.push_back(find(fmt::format("value{}", a)));
  while (!slots.back()) slots.pop_back();

  std::vector<EffectRow> rows;
  while (const std::optional<files::Row> row = reader->Next()) {
    if (rows.size() == max_rows)
      files::Fail("{}, line {}: the model has fewer effects", kFileName, row->line);
    const EffectCell effect = CellOf(*row, find("effect"));
    if (!effect.number || !std::isfinite(*effect.number))
      files::Fail("{}, line {}: the effect {} is not a number", kFileName, row->line,
                  files::Quoted(effect.text));
    rows.push_back({.line = row->line,
                    .output = CellOf(*row, find("output")),
                    .term = CellOf(*row, find("term")),
                    .effect = *effect.number});
    for (const std::optional<size_t> column : slots)
      rows.back().slots.push_back(CellOf(*row, column));
  }
  if (reader->notes_line() > 0)
    files::Fail("{}, line {}: it lacks some columns", kFileName, reader->notes_line());
  if (rows.empty()) files::Fail("{} have no rows", kFileName);
  return rows;
}

}  // namespace

absl::StatusOr<EffectFile> ReadEffectsFile(std::string_view bytes, size_t max_rows) {
  EffectFile file{.printed = files::Defused};
  try {
    if (!bytes.empty()) file.rows = ReadRows(bytes, max_rows);
  } catch (const files::Failure& failure) {
    // The reader's remedies are options of the other file.
    return InvalidArgument("{}{}", failure.faults[0].cause,
                           failure.faults[0].remedies.empty() ? "" : "; save it as CSV in UTF-8");
  }
  return file;
}

}  // namespace linserve::server
