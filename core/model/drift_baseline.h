#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"

namespace linserve {

struct Model;

// The histogram of one input in training. Times count days, and texts and vectors their length.
struct ColumnBaseline {
  static constexpr size_t kMostBins = 50;  // beside the rest and the missing cells
  static constexpr size_t kLongestLevel = 100;
  static constexpr size_t kRestGroups = 16;

  std::vector<double> edges;        // rising; a value's bin is the number of edges at or below it
  std::vector<std::string> levels;  // sorted; each has a bin
  // The bins that follow, for a category's other levels. Where those hold many rows they are hashed
  // into kRestGroups, so that a change among them shows.
  size_t rest_bins = 1;
  std::vector<uint32_t> counts;  // of each bin, and then of the missing cells
  double least = 0;
  double most = 0;
  // How many of as many new rows may be out of range or unseen with no drift.
  uint32_t usual_novel = 0;
  // For a text or a vector, one an output: the standard deviation of its contribution.
  std::vector<double> deviations;
};

// What a model keeps of its training rows, to compare new rows with.
struct DriftBaseline {
  size_t rows = 0;                      // those counted, which are a sample where there were many
  std::vector<ColumnBaseline> columns;  // one an input
  // The first target's predictions, or only the counts of the predicted classes.
  ColumnBaseline prediction;
  // outputs x inputs: the mean of each contribution, as DriftCounter measures them.
  std::vector<double> contributions;
  std::vector<double> score_deviations;  // one an output
  std::optional<double> confidence;      // the mean probability of the predicted label
  bool round_edges = false;              // otherwise they are cells of training rows

  // Checks that it is safe to use with a model that is otherwise sound.
  absl::Status Check(const Model& model) const;
};

}  // namespace linserve
