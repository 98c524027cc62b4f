#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/features/feature_set.h"
#include "core/features/feature_state.h"
#include "core/features/table_summary.h"

namespace linserve {

// Fits the maps of a spec, each through its own Fit, and lays their features out in the order of
// the columns. A column's missing indicator follows its other features.
class MapFitter {
 public:
  MapFitter(const FeatureSpec& spec, AllColumns columns, const TableSummary& summary,
            size_t local_rows, const Limits& limits, const ReserveFeatures& reserve);

  absl::StatusOr<FeatureSet> Fit() &&;

  // What a map may know of the rows.
  const InputColumn& input(size_t column) const { return schema_[column]; }
  const ColumnSummary& summary(size_t column) const { return summary_.columns[column]; }
  double total_weight() const { return summary_.weight; }
  std::vector<double> MeansOf(std::span<const size_t> columns) const;
  // The tallies that the maps of a text column asked for, one a call.
  const Tally& NextTally(size_t column) { return summary(column).tallies[tallies_used_[column]++]; }
  const std::shared_ptr<const Embedding>& embedding();

  // Adds a map's features where `column` stands.
  absl::Status Place(size_t column, FeatureMap map);
  // Adds the features that a column of this type has by default.
  absl::Status PlaceDefault(size_t column);
  // Call it before making dense features whose number the spec alone sets, since their state too
  // may be far larger than the table.
  absl::Status ReserveExpansion(double features);
  // Says that a map gives the column's missing cells a feature, so that they need no indicator.
  void CoverMissingCells(size_t column) { covered_[column] = true; }

 private:
  absl::Status CheckWidth(double added) const;
  absl::Status NoteMissingCells(size_t column);

  const FeatureSpec& spec_;
  Schema schema_;  // with the derived columns
  std::vector<std::vector<size_t>> map_columns_;
  std::vector<bool> replaced_;
  const TableSummary& summary_;
  size_t local_rows_;
  const Limits& limits_;
  const ReserveFeatures& reserve_;

  std::vector<size_t> tallies_used_;
  std::vector<bool> covered_;
  std::vector<std::vector<FeatureMap>> maps_;  // by the column at which they stand
  std::shared_ptr<const Embedding> embedding_;
  double width_ = 0;
  double expansion_bytes_ = 0;
  FeatureState state_;
};

}  // namespace linserve
