#include "tests/cli/parsed_file.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "files/flags/advice.h"
#include "files/read/table_reader.h"
#include "files/text/failure.h"
#include "tests/harness/files.h"

namespace linserve::cli {
namespace {

std::string SpellCell(const ChunkColumn& column, size_t row) {
  if (std::ranges::count(column.missing_rows, row) > 0) return "_";
  if (column.kind == CellKind::kNumber) {
    return std::isnan(column.numbers[row]) ? "_" : fmt::to_string(column.numbers[row]);
  }
  if (column.kind == CellKind::kTimestamp) {
    return fmt::format("@{:%FT%T}", fmt::gmtime(static_cast<time_t>(column.micros[row] / 1000000)));
  }
  if (column.kind == CellKind::kDenseVector) {
    return fmt::format(
        "[{}]",
        fmt::join(std::span(column.numbers).subspan(row * column.width, column.width), " "));
  }
  if (column.kind == CellKind::kSparseVector) {
    std::vector<std::string> entries;
    for (size_t i = column.row_starts[row]; i < column.row_starts[row + 1]; ++i) {
      entries.push_back(fmt::format("{}:{}", column.indices[i], column.numbers[i]));
    }
    return fmt::format("{{{}}}", fmt::join(entries, " "));
  }
  return column.codes[row] < 0 ? "_" : "'" + column.dictionary[column.codes[row]] + "'";
}

void ReadAll(TableReader& reader, const std::map<std::string, Want>& wants, ParsedFile& parsed) {
  std::vector<ColumnRequest> requests;
  for (const std::string& name : reader.names()) {
    const bool declared = wants.contains(name);
    requests.push_back({.position = requests.size(),
                        .name = name,
                        .want = declared ? wants.at(name) : Want::kAny,
                        .optional = reader.header().names[requests.size()].empty(),
                        .inferred = !declared});
  }
  parsed.plan = reader.Start(requests);
  for (; const std::optional<Chunk> chunk = reader.Next(); ++parsed.chunks) {
    for (const ChunkColumn& column : chunk->columns) {
      std::string& cells = parsed.columns[column.name];
      for (size_t row = 0; row < chunk->rows; ++row) {
        cells += (cells.empty() ? "" : " ") + SpellCell(column, row);
      }
    }
  }
  for (const Fault& warning : reader.warnings()) parsed.warnings.push_back(Advice(warning));
}

}  // namespace

ParsedFile ParseFile(const std::string& content, ReadOptions options,
                     const std::map<std::string, Want>& wants) {
  const harness::TempDir folder;
  ParsedFile parsed;
  try {
    TableReader reader(OpenPath(folder.Write("data", content)), std::move(options));
    ReadAll(reader, wants, parsed);
  } catch (const Failure& failure) {
    parsed.error = Advice(failure.faults);
    parsed.columns = {{"error", parsed.error}};  // so that a failed comparison shows it
  }
  return parsed;
}

std::string Gzip(const std::string& content) {
  const harness::TempDir folder;
  gzFile file = gzopen(folder.Path("data.gz").c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  return harness::ReadFile(folder.Path("data.gz"));
}

std::string Repeat(const std::string& text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

}  // namespace linserve::cli
