#include <algorithm>
#include <map>
#include <utility>

#include "core/data/conversion.h"
#include "core/data/spelling.h"
#include "core/features/feature_set.h"
#include "core/features/feature_state.h"
#include "core/features/means.h"

namespace linserve {
namespace {

// Lays out features in the order of the columns. A map of several columns stands at the first of
// them, and a column's missing indicator follows its other features.
class FeatureFitter {
 public:
  FeatureFitter(const FeatureSpec& spec, const Schema& schema, const Table& table,
                std::span<const double> weights, const Limits& limits,
                const ReserveFeatures& reserve)
      : spec_(spec),
        schema_(schema),
        weights_(weights),
        limits_(limits),
        reserve_(reserve),
        inputs_{table} {}

  absl::StatusOr<FeatureSet> Fit() && {
    RETURN_IF_ERROR(DeriveColumns());
    maps_.resize(schema_.size());
    mapped_.resize(schema_.size());
    for (const FeatureMapSpec& map : spec_.maps) RETURN_IF_ERROR(AddMap(map));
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
  absl::StatusOr<size_t> PositionOf(const std::string& name) const {
    const auto found = positions_.find(name);
    if (found == positions_.end()) return InvalidArgument("{} is not an input", Quoted(name));
    return found->second;
  }

  absl::Status DeriveColumns() {
    for (const DerivedColumn& derived : spec_.derived) {
      schema_.push_back({derived.name, ColumnType::kNumber});
    }
    for (const InputColumn& column : schema_) {
      positions_.emplace(column.name, state_.columns.size());
      state_.columns.push_back(column.name);
    }
    inputs_.names = state_.columns;
    for (const DerivedColumn& derived : spec_.derived) {
      Derivation derivation{derived.operation};
      ASSIGN_OR_RETURN(derivation.left, PositionOf(derived.left));
      ASSIGN_OR_RETURN(derivation.right,
                       PositionOf(derived.right.empty() ? derived.left : derived.right));
      RETURN_IF_ERROR(Derive(derivation, inputs_));
      state_.derivations.push_back(derivation);
    }
    return absl::OkStatus();
  }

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
    expansion_bytes_ += features * (inputs_.rows() * sizeof(double) + kStateBytesInFeature);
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
      means.push_back(PresentMeans(inputs_.column(column), weights_)[0]);
    }
    return means;
  }

  absl::Status AddMap(const FeatureMapSpec& map) {
    std::vector<size_t> columns;
    for (const std::string& name : map.columns) {
      ASSIGN_OR_RETURN(const size_t column, PositionOf(name));
      columns.push_back(column);
      mapped_[column] = true;
    }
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
      const auto& cells = std::get<Numbers>(inputs_.column(column).cells);
      maps_[column].emplace_back(GaussianMap{
          {column}, MeansOf({{column}}), EvenCenters(cells, weights_, spec.counts.front())});
    }
    return absl::OkStatus();
  }

  absl::Status Add(const BagOfWordsSpec& spec, const std::vector<size_t>& columns) {
    for (const size_t column : columns) {
      ASSIGN_OR_RETURN(BagOfWordsMap map,
                       FitBagOfWords(inputs_, column, spec, weights_, limits_.features));
      RETURN_IF_ERROR(Place(column, std::move(map)));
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
    switch (input.type) {
      case ColumnType::kCategory:
        return Place(column, FitOneHot(inputs_, column, input.numeric_levels, weights_));
      case ColumnType::kText:
        return Add(BagOfWordsSpec(), {column});
      case ColumnType::kTimestamp:
        return Place(column, FitTimestamp(inputs_, column, weights_));
      case ColumnType::kVector:
        if (input.sparse) return Place(column, SparseVectorMap{column, input.width});
        return Place(column,
                     DenseVectorMap{column, PresentMeans(inputs_.column(column), weights_)});
      default:
        return Place(column, NumberMap{column, MeansOf({{column}})[0]});
    }
  }

  bool HasMissingCell(const Column& column) const {
    if (!column.complete_means.empty()) return false;
    for (size_t row = 0; row < weights_.size(); ++row) {
      if (weights_[row] > 0 && IsMissing(column.cells, row)) return true;
    }
    return false;
  }

  absl::Status NoteMissingCells(size_t column) {
    const InputColumn& input = schema_[column];
    if (input.type == ColumnType::kText || input.sparse) return absl::OkStatus();
    const bool is_category = input.type == ColumnType::kCategory;
    const bool missing = is_category ? std::get<OneHotMap>(maps_[column][0]).missing_level
                                     : HasMissingCell(inputs_.column(column));
    if (!missing) state_.complete.push_back(column);
    return missing && !is_category ? Place(column, MissingMap{column}) : absl::OkStatus();
  }

  const FeatureSpec& spec_;
  Schema schema_;  // with the derived columns
  std::span<const double> weights_;
  const Limits& limits_;
  const ReserveFeatures& reserve_;
  MapInputs inputs_;
  std::map<std::string, size_t> positions_;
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
  return FeatureFitter(spec, schema, inputs, weights, limits, reserve).Fit();
}

}  // namespace linserve
