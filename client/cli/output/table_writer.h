#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/shared_names.h"
#include "files/write/csv_writer.h"

namespace linserve::cli {

// These write to standard output.

// Aligned columns for people, with control characters spelled out.
std::unique_ptr<TableWriter> MakeAlignedWriter(const std::vector<std::string>& header);

// A JSON list with an object for each row, and no line end after it.
std::unique_ptr<TableWriter> MakeJsonWriter(const std::vector<std::string>& header);

// Aligned on a terminal, and CSV in a pipe or when raw.
std::unique_ptr<TableWriter> MakeTableWriter(const std::vector<std::string>& header, bool raw);

}  // namespace linserve::cli
