// Any bytes give either a Failure or chunks that are well formed.

#include <algorithm>
#include <cmath>
#include <random>

#include "client/cli/shared_names.h"
#include "files/read/table_reader.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"
#include "tests/cli/fuzz/memory_file.h"

namespace linserve::cli {
namespace {

void CheckColumn(const ChunkColumn& column, size_t rows) {
  Require(std::ranges::none_of(column.numbers, [](double x) { return std::isinf(x); }));
  if (column.kind == CellKind::kNumber) return Require(column.numbers.size() == rows);
  if (column.kind == CellKind::kTimestamp) return Require(column.micros.size() == rows);
  if (column.kind == CellKind::kDenseVector) {
    return Require(column.numbers.size() == rows * column.width);
  }
  if (column.kind == CellKind::kSparseVector) {
    Require(column.row_starts.size() == rows + 1 &&
            column.row_starts.back() == column.numbers.size());
    for (const uint32_t index : column.indices) Require(index < column.width);
    return;
  }
  Require(column.codes.size() == rows);
  for (const int32_t code : column.codes)
    Require(code >= -1 && code < std::ssize(column.dictionary));
}

// The input's length picks the options, so that seeds are plain files.
void ReadTable(const uint8_t* bytes, size_t size) {
  std::mt19937 random(size);
  const auto sometimes = [&] { return random() % 8 == 0; };
  ReadOptions options = {.encoding = sometimes() ? "shift_jis" : "",
                         .format = sometimes() ? FileFormat::kUnknown : FileFormat::FUZZED_FORMAT,
                         .no_header = sometimes(),
                         .sought_names = {"y"},
                         .allow_absent_keys = sometimes(),
                         .missing_markers = {"-1"},
                         .block_bytes = size_t{4} << random() % 8};
  if (sometimes()) options.delimiter = kWhitespace;
  if (sometimes()) options.ignored_lines = {{2, 3}};
  TableReader reader(OpenPath(MemoryFile(bytes, size)), options);
  std::vector<ColumnRequest> requests;
  for (const std::string& name : reader.names()) {
    requests.push_back({.position = requests.size(),
                        .name = name,
                        .want = sometimes() ? static_cast<Want>(random() % 9) : Want::kAny,
                        .optional = sometimes(),
                        .lowercase = sometimes(),
                        .inferred = true});
  }
  reader.Start(requests);
  while (const std::optional<Chunk> chunk = reader.Next()) {
    for (const ChunkColumn& column : chunk->columns) CheckColumn(column, chunk->rows);
  }
  reader.Require("y");
}

}  // namespace
}  // namespace linserve::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  namespace cli = linserve::cli;
  try {
    cli::ReadTable(bytes, size);
  } catch (const cli::Failure& failure) {
    cli::Require(cli::Printable(failure.what(), "\n") == failure.what());
  }
  return 0;
}
