#include "client/cli/commands/comparison_rows.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "client/cli/output/advice.h"
#include "client/cli/read/number.h"

namespace linserve::cli {
namespace {

ReadOptions OptionsForBoth(const FileFlags& flags, const v1::ModelInfo& model,
                           const v1::ModelInfo& candidate) {
  ReadOptions options = ModelReadOptions(flags, candidate);
  // A marker such as -999 may be a value to one version. The server applies each version's own.
  options.missing_markers = flags.options.missing_markers;
  for (const v1::ModelInfo* version : {&model, &candidate}) {
    for (const std::string& marker : version->spec().inputs().missing_markers()) {
      if (!ParsePlainNumber(marker)) options.missing_markers.push_back(marker);
    }
  }
  return options;
}

}  // namespace

ComparisonRows::ComparisonRows(const FileFlags& flags, const v1::ModelInfo& model,
                               const v1::ModelInfo& candidate, const std::string& weight)
    : reader_(OptionsForBoth(flags, model, candidate)) {
  // With other targets, the server's refusal says more than a column's absence would.
  const bool same_targets =
      std::ranges::is_permutation(model.spec().targets(), candidate.spec().targets());
  std::vector<ColumnRequest> columns = ModelColumns(reader_, flags, model, same_targets);
  weight_ = AddColumn(reader_, weight, Want::kNumbers, columns);
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < columns.size(); ++i) positions[columns[i].name] = i;
  size_t first_count = columns.size();
  bool forms_differ = false;
  for (const ColumnRequest& column : ModelColumns(reader_, flags, candidate, same_targets)) {
    const auto known = positions.find(column.name);
    const bool shared = known != positions.end() && columns[known->second].want == column.want &&
                        columns[known->second].width == column.width;
    forms_differ |= known != positions.end() && !shared;
    second_.push_back(shared ? known->second : columns.size());
    if (!shared) columns.push_back(column);
  }
  if (!forms_differ) {
    second_.clear();
    first_count = columns.size();
  }
  first_.resize(first_count);
  std::iota(first_.begin(), first_.end(), 0);
  reader_.Start(std::move(columns));
}

Chunk ComparisonRows::Select(const Chunk& chunk, const std::vector<size_t>& columns) {
  Chunk part{.rows = chunk.rows};
  for (const size_t position : columns) part.columns.push_back(chunk.columns.at(position));
  return part;
}

void ComparisonRows::Check(Connection& connection, const grpc::Status& status,
                           const v1::CompareResponse& result) {
  connection.Check(status, "", [&](int64_t row) { return reader_.WhereIsRow(row); });
  for (const std::string& warning : reader_.TakeWarnings()) Warn(warning);
  for (const v1::Warning& warning : result.warnings()) Warn(Advice(warning));
}

}  // namespace linserve::cli
