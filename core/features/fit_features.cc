#include <algorithm>
#include <utility>

#include "core/data/spelling.h"
#include "core/features/feature_set.h"
#include "core/features/feature_state.h"
#include "core/features/table_summary.h"

namespace linserve {
namespace {

// Lays out features in the order of the columns. A map of several columns stands at the first of
// them, and a column's missing indicator follows its other features.
class FeatureFitter {
 public:
  FeatureFitter(const FeatureSpec& spec, AllColumns columns, const TableSummary& summary,
                size_t local_rows, const Limits& limits, const ReserveFeatures& reserve)
      : spec_(spec),
        schema_(std::move(columns.schema)),
        map_columns_(std::move(columns.mapped)),
        summary_(summary),
        rows_at_hand_(local_rows),
        limits_(limits),
        reserve_(reserve),
        state_{std::move(columns.names), std::move(columns.derivations)} {}

  absl::StatusOr<FeatureSet> Fit() && {
    tallies_used_.resize(schema_.size());
    maps_.resize(schema_.size());
    mapped_.resize(schema_.size());
    for (size_t m = 0; m < spec_.maps.size(); ++m) {
      RETURN_IF_ERROR(AddMap(spec_.maps[m], map_columns_[m]));
    }
    for (size_t column = 0; column < schema_.size(); ++column) {
      if (schema_[column].operand_only) continue;
      if (!mapped_[column]) RETURN_IF_ERROR(AddDefault(column));
      RETURN_IF_ERROR(NoteMissingCells(column));
      std::ranges::move(maps_[column], std::back_inserter(state_.maps));
    }
    if (width_ == 0) return InvalidArgument("the inputs give no features: no text has a word");
    return FeatureSet(std::move(state_));
  }

 private:
  // Counts features before anything of their size is made.
  absl::Status Claim(double features) {
    width_ += features;
    if (width_ <= static_cast<double>(limits_.features)) return absl::OkStatus();
    return ResourceExhausted(
        "the spec expands to at least {} features, and the limit is {} (--max-features)",
        ShortestForm(width_), limits_.features);
  }

  // The same for dense features whose number the spec alone sets, so that their state too may be
  // far larger than the table.
  absl::Status ClaimExpansion(double features) {
    constexpr double kStateBytesInFeature = 64;
    RETURN_IF_ERROR(Claim(features));
    expansion_bytes_ += features * (rows_at_hand_ * sizeof(double) + kStateBytesInFeature);
    return reserve_ ? reserve_(static_cast<size_t>(width_), expansion_bytes_) : absl::OkStatus();
  }

  absl::Status Place(size_t column, FeatureMap map) {
    const size_t width = WidthOf(map);
    if (width > 0) maps_[column].push_back(std::move(map));
    return Claim(static_cast<double>(width));
  }

  std::vector<double> MeansOf(std::span<const size_t> columns) const {
    std::vector<double> means;
    for (const size_t column : columns) {
      means.push_back(summary_.columns[column].means[0]);
    }
    return means;
  }

  absl::Status AddMap(const FeatureMapSpec& map, const std::vector<size_t>& columns) {
    for (const size_t column : columns) mapped_[column] = true;
    return std::visit([&](const auto& kind) { return Add(kind, columns); }, map.kind);
  }

  absl::Status Add(const PolynomialSpec& spec, const std::vector<size_t>& columns) {
    const uint32_t degree = spec.degrees.front();
    if (degree == 1) {
      for (const size_t column : columns) RETURN_IF_ERROR(AddDefault(column));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(ClaimExpansion(MonomialCount(columns.size(), degree)));
    maps_[columns[0]].emplace_back(
        PolynomialMap{columns, MeansOf(columns), AllMonomials(columns.size(), degree)});
    return absl::OkStatus();
  }

  absl::Status Add(const GaussianSpec& spec, const std::vector<size_t>& columns) {
    if (spec.counts.empty()) {
      return Place(columns[0], GaussianMap{columns, MeansOf(columns), spec.centers});
    }
    RETURN_IF_ERROR(ClaimExpansion(static_cast<double>(spec.counts.front()) * columns.size()));
    for (const size_t column : columns) {
      const ColumnSummary& cells = summary_.columns[column];
      maps_[column].emplace_back(GaussianMap{
          {column}, cells.means, EvenCenters(cells.least, cells.most, spec.counts.front())});
    }
    return absl::OkStatus();
  }

  absl::Status Add(const BagOfWordsSpec& spec, const std::vector<size_t>& columns) {
    for (const size_t column : columns) {
      const Tally& terms = summary_.columns[column].tallies[tallies_used_[column]++];
      RETURN_IF_ERROR(Place(column, FitBagOfWords(column, spec, terms, summary_.weight)));
    }
    return absl::OkStatus();
  }

  absl::Status Add(const MeanWordVectorSpec& /*spec*/, const std::vector<size_t>& columns) {
    if (!embedding_) embedding_ = MakeEmbedding(spec_.word_vectors);
    for (const size_t column : columns) {
      RETURN_IF_ERROR(Place(column, WordVectorMap{.column = column, .embedding = embedding_}));
    }
    return absl::OkStatus();
  }

  absl::Status AddDefault(size_t column) {
    const InputColumn& input = schema_[column];
    const ColumnSummary& cells = summary_.columns[column];
    switch (input.type) {
      case ColumnType::kCategory:
        return Place(column,
                     FitOneHot(column, cells.tallies[0], input.numeric_levels, cells.has_missing));
      case ColumnType::kText:
        return Add(BagOfWordsSpec(), {column});
      case ColumnType::kTimestamp:
        return Place(column, FitTimestamp(column, cells));
      case ColumnType::kVector:
        if (input.sparse) return Place(column, SparseVectorMap{column, input.width});
        return Place(column, DenseVectorMap{column, cells.means});
      default:
        return Place(column, NumberMap{column, cells.means[0]});
    }
  }

  absl::Status NoteMissingCells(size_t column) {
    const InputColumn& input = schema_[column];
    if (input.type == ColumnType::kText || input.sparse) return absl::OkStatus();
    const bool is_category = input.type == ColumnType::kCategory;
    const bool missing = summary_.columns[column].has_missing;
    if (!missing) state_.complete.push_back(column);
    return missing && !is_category ? Place(column, MissingMap{column}) : absl::OkStatus();
  }

  const FeatureSpec& spec_;
  Schema schema_;  // with the derived columns
  std::vector<std::vector<size_t>> map_columns_;
  const TableSummary& summary_;
  size_t rows_at_hand_;
  const Limits& limits_;
  const ReserveFeatures& reserve_;

  std::vector<size_t> tallies_used_;
  std::vector<std::vector<FeatureMap>> maps_;  // by the column at which they stand
  std::vector<bool> mapped_;
  std::shared_ptr<const Embedding> embedding_;
  double width_ = 0;
  double expansion_bytes_ = 0;
  FeatureState state_;
};

}  // namespace

absl::StatusOr<FeatureSet> FitFeatures(const FeatureSpec& spec, const Schema& schema,
                                       const Table& inputs, std::span<const double> weights,
                                       const Limits& limits, const ReserveFeatures& reserve) {
  ASSIGN_OR_RETURN(const TableSummary summary, Summarize(spec, schema, inputs, weights, limits));
  return FitFeatures(spec, schema, summary, inputs.rows(), limits, reserve);
}

absl::StatusOr<FeatureSet> FitFeatures(const FeatureSpec& spec, const Schema& schema,
                                       const TableSummary& summary, size_t local_rows,
                                       const Limits& limits, const ReserveFeatures& reserve) {
  ASSIGN_OR_RETURN(AllColumns columns, AllColumns::Of(spec, schema));
  return FeatureFitter(spec, std::move(columns), summary, local_rows, limits, reserve).Fit();
}

}  // namespace linserve
