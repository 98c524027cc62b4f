#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/features/feature_spec.h"
#include "core/linalg/feature_block.h"
#include "core/linalg/watch.h"

namespace linserve {

struct FeatureLabel;
struct FeatureState;
struct TableSummary;
struct Term;
class Vocabulary;

// Neighbouring features that are computed from the same input columns.
struct SourceRun {
  size_t end = 0;  // the feature after the last
  std::vector<size_t> columns;
  bool centered_vector = false;  // whether they have centres, although a row of them may be sparse
};

// Every fitted feature map of a model, side by side. Immutable, and cheap to copy.
class FeatureSet {
 public:
  FeatureSet();
  // For state that this process has fitted.
  explicit FeatureSet(FeatureState state);
  // For state from outside. Every index and size in it is checked against the schema.
  static absl::StatusOr<FeatureSet> Checked(FeatureState state, const Schema& schema);
  const FeatureState& state() const { return *state_; }

  // In the order of their features.
  const std::vector<Term>& terms() const { return *terms_; }
  size_t width() const { return width_; }
  // How many features a row has, with one for each category, text or sparse vector.
  size_t RowEntries() const;
  std::vector<std::string> Names() const;
  std::string NameOf(size_t feature) const;
  // The columns that one feature reads, such as "zone", or "zone:age" for a pair.
  std::string TermOf(size_t feature) const;
  // For each feature, whether it is a level of one of these categories.
  std::vector<bool> LevelsOf(std::span<const std::string> columns) const;
  // For each column, the most levels that any of its axes knows, or null.
  std::vector<const Vocabulary*> LevelsByColumn() const;
  // The positions in the schema of the columns that each feature is computed from. It takes no time
  // in proportion to levels, words or elements.
  std::vector<SourceRun> SourceRuns() const;

  // The features of every row of `inputs`. Each depends on its own row alone. Unseen levels and
  // unexpected missing cells go to `warnings`, unless it is null.
  // `inputs` holds the schema's columns, as BindInputs gives them.
  absl::StatusOr<std::vector<FeatureBlock>> Build(const Table& inputs, FeatureForm form,
                                                  Warnings* warnings,
                                                  UnseenLevels unseen = UnseenLevels::kWarn,
                                                  const Watch* watch = nullptr) const;
  // What Build will allocate for these inputs, roughly and not far too low.
  size_t BuildBytes(const Table& inputs, FeatureForm form) const;

 private:
  FeatureLabel LabelOf(size_t feature) const;

  std::shared_ptr<const FeatureState> state_;
  std::shared_ptr<const std::vector<Term>> terms_;  // they point into the state
  size_t width_ = 0;
};

// Asked, with the features so far and the least that they will take, before an expansion is made.
using ReserveFeatures = std::function<absl::Status(size_t features, double bytes)>;

// Fits the maps of a resolved spec, in which each has one degree or count. A weight of 2 equals a
// repeated row, and a row of weight zero is not seen. It allocates no feature values, and refuses
// an expansion past the limits, with its feature count, before enumerating it.
absl::StatusOr<FeatureSet> FitFeatures(const FeatureSpec& spec, const Schema& schema,
                                       const Table& inputs, std::span<const double> weights,
                                       const Limits& limits, const ReserveFeatures& reserve = {},
                                       const Watch* watch = nullptr);

// The same from a summary of the rows, of which this process will expand `local_rows`.
absl::StatusOr<FeatureSet> FitFeatures(const FeatureSpec& spec, const Schema& schema,
                                       const TableSummary& summary, size_t local_rows,
                                       const Limits& limits, const ReserveFeatures& reserve);

}  // namespace linserve
