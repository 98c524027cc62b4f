#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/cli/shared_names.h"
#include "files/read/column_plan.h"
#include "files/read/options.h"

namespace linserve::cli {

// All that the reader makes of a file. Cells are spelled so that their type shows: 1.5, 'text',
// @2020-01-31T00:00:00, [1 2], {0:1 4:2}, and _ for missing.
struct ParsedFile {
  std::map<std::string, std::string> columns;  // the cells of each, parted by spaces
  TablePlan plan;
  std::vector<std::string> warnings;
  std::string error;  // empty unless the reader refused the file
  int chunks = 0;
};

// Reads every column as training would. `wants` overrides Want::kAny by name.
ParsedFile ParseFile(const std::string& content, ReadOptions options = {},
                     const std::map<std::string, Want>& wants = {});

std::string Gzip(const std::string& content);
std::string Repeat(const std::string& text, int times);

}  // namespace linserve::cli
