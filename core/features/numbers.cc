#include "core/features/numbers.h"

#include <cmath>

#include "core/data/conversion.h"
#include "core/features/means.h"

namespace linserve {

FeatureLabel NumberMap::Label(size_t /*j*/, ColumnNames names) const {
  return {names[column], {column}};
}

bool NumberMap::Suits(const Schema& columns) const {
  return HasType(columns, column, ColumnType::kNumber) && std::isfinite(mean);
}

size_t NumberMap::Bytes(const MapInputs& inputs) const {
  const std::vector<Column>& columns = inputs.table.columns();
  const bool shared = column < columns.size() && !columns[column].complete_means.empty();
  return shared ? 0 : inputs.rows() * sizeof(double);
}

absl::Status NumberMap::Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const {
  const Column& source = inputs.column(column);
  blocks.emplace_back(DenseBlock{.width = 1,
                                 .doubles = FilledNumbers(source, mean),
                                 .standardized = true,
                                 .means = source.complete_means,
                                 .deviations = source.complete_deviations});
  return absl::OkStatus();
}

FeatureLabel MissingMap::Label(size_t /*j*/, ColumnNames names) const {
  return {names[column] + "=(missing)", {column}};
}

bool MissingMap::Suits(const Schema& columns) const { return column < columns.size(); }

size_t MissingMap::Bytes(const MapInputs& inputs) const { return inputs.rows() * sizeof(double); }

absl::Status MissingMap::Build(const MapInputs& inputs, std::vector<FeatureBlock>& blocks) const {
  const Cells& cells = inputs.column(column).cells;
  std::vector<double> flags(inputs.rows());
  for (size_t row = 0; row < flags.size(); ++row) flags[row] = IsMissing(cells, row) ? 1 : 0;
  blocks.emplace_back(DenseBlock{.width = 1, .doubles = std::move(flags)});
  return absl::OkStatus();
}

}  // namespace linserve
