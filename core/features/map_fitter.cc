#include "core/features/map_fitter.h"

#include "core/features/category.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/data/spelling.h"

namespace linserve {

MapFitter::MapFitter(const FeatureSpec& spec, AllColumns columns, const TableSummary& summary,
                     size_t local_rows, const Limits& limits, const ReserveFeatures& reserve)
    : spec_(spec),
      schema_(std::move(columns.schema)),
      map_columns_(std::move(columns.mapped)),
      replaced_(std::move(columns.replaced)),
      summary_(summary),
      local_rows_(local_rows),
      limits_(limits),
      reserve_(reserve),
      tallies_used_(schema_.size()),
      covered_(schema_.size()),
      maps_(schema_.size()),
      state_{std::move(columns.names), std::move(columns.derivations)} {}

absl::StatusOr<FeatureSet> MapFitter::Fit() && {
  for (size_t column = 0; column < schema_.size(); ++column) {
    if (!schema_[column].operand_only && !replaced_[column]) RETURN_IF_ERROR(PlaceDefault(column));
  }
  for (size_t m = 0; m < spec_.maps.size(); ++m) {
    const auto fit = [&](const auto& map) { return map.Fit(map_columns_[m], *this); };
    RETURN_IF_ERROR(std::visit(fit, spec_.maps[m].kind));
  }
  for (size_t column = 0; column < schema_.size(); ++column) {
    if (schema_[column].operand_only) continue;
    RETURN_IF_ERROR(NoteMissingCells(column));
    std::ranges::move(maps_[column], std::back_inserter(state_.maps));
  }
  if (width_ == 0) return InvalidArgument("the inputs give no features: no text has a word");
  return FeatureSet(std::move(state_));
}

std::vector<double> MapFitter::MeansOf(std::span<const size_t> columns) const {
  std::vector<double> means;
  for (const size_t column : columns) means.push_back(summary(column).means[0]);
  return means;
}

const std::shared_ptr<const Embedding>& MapFitter::embedding() {
  if (!embedding_) embedding_ = MakeEmbedding(spec_.word_vectors);
  return embedding_;
}

absl::Status MapFitter::CheckWidth(double added) const {
  if (width_ + added <= static_cast<double>(limits_.features)) return absl::OkStatus();
  return Refusal(FaultReason::kTooManyFeatures,
                 "the spec expands to at least {} features, and the limit is {}",
                 ShortestForm(width_ + added), limits_.features);
}

absl::Status MapFitter::ReserveExpansion(double features) {
  constexpr double kStateBytesInFeature = 64;
  RETURN_IF_ERROR(CheckWidth(features));
  expansion_bytes_ += features * (local_rows_ * sizeof(double) + kStateBytesInFeature);
  return reserve_ ? reserve_(static_cast<size_t>(width_ + features), expansion_bytes_)
                  : absl::OkStatus();
}

absl::Status MapFitter::Place(size_t column, FeatureMap map) {
  const auto width = static_cast<double>(WidthOf(map));
  RETURN_IF_ERROR(CheckWidth(width));
  width_ += width;
  if (width > 0) maps_[column].push_back(std::move(map));
  return absl::OkStatus();
}

absl::Status MapFitter::PlaceDefault(size_t column) {
  const InputColumn& own = input(column);
  const ColumnSummary& cells = summary(column);
  switch (own.type) {
    case ColumnType::kCategory:
      return Place(column,
                   TablesMap::Of({LevelAxis(column, own, cells.tallies[0], cells.has_missing)}));
    case ColumnType::kText:
      return BagOfWordsSpec().Fit({column}, *this);
    case ColumnType::kTimestamp:
      return Place(column, FitTimestamp(column, cells));
    case ColumnType::kVector:
      if (own.sparse) return Place(column, SparseVectorMap{column, own.width});
      return Place(column, DenseVectorMap{column, cells.means});
    default:
      return Place(column, NumberMap{column, cells.means[0]});
  }
}

absl::Status MapFitter::NoteMissingCells(size_t column) {
  const InputColumn& own = input(column);
  if (own.type == ColumnType::kText || own.sparse) return absl::OkStatus();
  const bool missing = summary(column).has_missing;
  if (!missing) state_.complete.push_back(column);
  const bool covered = own.type == ColumnType::kCategory || covered_[column];
  return missing && !covered ? Place(column, MissingMap{column}) : absl::OkStatus();
}

absl::StatusOr<FeatureSet> FitFeatures(const FeatureSpec& spec, const Schema& schema,
                                       const Table& inputs, std::span<const double> weights,
                                       const Limits& limits, const ReserveFeatures& reserve,
                                       const Watch* watch) {
  ASSIGN_OR_RETURN(const TableSummary summary,
                   Summarize(spec, schema, inputs, weights, limits, watch));
  return FitFeatures(spec, schema, summary, inputs.rows(), limits, reserve);
}

absl::StatusOr<FeatureSet> FitFeatures(const FeatureSpec& spec, const Schema& schema,
                                       const TableSummary& summary, size_t local_rows,
                                       const Limits& limits, const ReserveFeatures& reserve) {
  ASSIGN_OR_RETURN(AllColumns columns, AllColumns::Of(spec, schema));
  return MapFitter(spec, std::move(columns), summary, local_rows, limits, reserve).Fit();
}

}  // namespace linserve
