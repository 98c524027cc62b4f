#include "core/features/vectors.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/data/spelling.h"

namespace linserve {
namespace {

double DenseElement(const DenseVectors& cells, size_t at) {
  return cells.floats.empty() ? cells.doubles[at] : cells.floats[at];
}

bool IsComplete(const Column& column, const DenseVectors& cells) {
  return !column.complete_means.empty() || (AllFinite(cells.doubles) && AllFinite(cells.floats));
}

struct StrayEntry {
  size_t row;
  uint32_t index;
};

std::optional<StrayEntry> FirstEntryPast(const SparseVectors& cells, size_t width) {
  if (cells.width <= width) return std::nullopt;
  for (size_t row = 0; row + 1 < cells.row_starts.size(); ++row) {
    for (size_t i = cells.row_starts[row]; i < cells.row_starts[row + 1]; ++i) {
      if (cells.indices[i] >= width) return StrayEntry{row, cells.indices[i]};
    }
  }
  return std::nullopt;
}

// Gives use(index, value) what the row holds of its first `width` elements, less the missing ones.
template <typename Use>
void ForPresentElements(const Cells& cells, size_t row, size_t width, const Use& use) {
  if (const auto* dense = std::get_if<DenseVectors>(&cells)) {
    for (size_t j = 0; j < width; ++j) {
      if (const double x = DenseElement(*dense, row * width + j); !std::isnan(x)) use(j, x);
    }
  } else if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    for (size_t i = sparse->row_starts[row]; i < sparse->row_starts[row + 1]; ++i) {
      if (sparse->indices[i] < width) use(sparse->indices[i], sparse->values[i]);
    }
  }
}

bool IsVectorOfWidth(const Schema& columns, size_t column, size_t width) {
  return HasType(columns, column, ColumnType::kVector) && columns[column].width == width &&
         width > 0;
}

}  // namespace

FeatureLabel DenseVectorMap::Label(size_t j, ColumnNames names) const {
  return {fmt::format("{}[{}]", names[column], j), {column}};
}

bool DenseVectorMap::Suits(const Schema& columns) const {
  return IsVectorOfWidth(columns, column, width()) && AllFinite(means);
}

size_t DenseVectorMap::Bytes(const MapInputs& inputs) const {
  const bool shared = !inputs.column(column).complete_means.empty();
  return shared ? 0 : inputs.rows() * width() * sizeof(double);
}

absl::Status DenseVectorMap::Build(const MapInputs& inputs,
                                   std::vector<FeatureBlock>& blocks) const {
  const Column& source = inputs.column(column);
  const auto* dense = std::get_if<DenseVectors>(&source.cells);
  if (dense != nullptr && IsComplete(source, *dense)) {
    blocks.emplace_back(DenseBlock{.width = width(),
                                   .doubles = dense->doubles,
                                   .floats = dense->floats,
                                   .row_major = true,
                                   .means = source.complete_means,
                                   .deviations = source.complete_deviations});
    return absl::OkStatus();
  }
  const auto* sparse = std::get_if<SparseVectors>(&source.cells);
  if (const auto stray = sparse != nullptr ? FirstEntryPast(*sparse, width()) : std::nullopt) {
    return InvalidArgument("column {}, row {}: index {} is not below the model's width, {}",
                           Quoted(source.name), inputs.RowNumber(stray->row), stray->index,
                           width());
  }
  std::vector<double> values(inputs.rows() * width());
  for (size_t row = 0; row < inputs.rows(); ++row) {
    double* elements = &values[row * width()];
    if (sparse == nullptr) std::ranges::copy(means, elements);
    ForPresentElements(source.cells, row, width(), [&](size_t j, double x) { elements[j] = x; });
  }
  blocks.emplace_back(
      DenseBlock{.width = width(), .doubles = std::move(values), .row_major = true});
  return absl::OkStatus();
}

FeatureLabel SparseVectorMap::Label(size_t j, ColumnNames names) const {
  return {fmt::format("{}[{}]", names[column], j), {column}};
}

bool SparseVectorMap::Suits(const Schema& columns) const {
  return IsVectorOfWidth(columns, column, width());
}

size_t SparseVectorMap::Bytes(const MapInputs& inputs) const {
  const bool dense = std::holds_alternative<DenseVectors>(inputs.column(column).cells);
  return dense ? inputs.rows() * width() * (sizeof(uint32_t) + sizeof(double)) : 0;
}

absl::Status SparseVectorMap::Build(const MapInputs& inputs,
                                    std::vector<FeatureBlock>& blocks) const {
  const Cells& cells = inputs.column(column).cells;
  if (const auto* sparse = std::get_if<SparseVectors>(&cells)) {
    const std::optional<StrayEntry> stray = FirstEntryPast(*sparse, width());
    if (!stray) {
      blocks.emplace_back(
          SparseBlock{width(), sparse->row_starts, sparse->indices, sparse->values});
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(inputs.ReportUnseen(
        column,
        fmt::format("elements past training's width of {}, such as index {} in row {}", width(),
                    stray->index, inputs.RowNumber(stray->row)),
        "they are ignored"));
  }
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> indices;
  std::vector<double> values;
  for (size_t row = 0; row < inputs.rows(); ++row) {
    ForPresentElements(cells, row, width(), [&](size_t j, double x) {
      if (x == 0) return;
      indices.push_back(j);
      values.push_back(x);
    });
    starts.push_back(values.size());
  }
  blocks.emplace_back(
      SparseBlock{width(), std::move(starts), std::move(indices), std::move(values)});
  return absl::OkStatus();
}

}  // namespace linserve
