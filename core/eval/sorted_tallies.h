#pragma once

#include <cstddef>
#include <vector>

#include "core/eval/evaluation.h"
#include "core/eval/metric_log.h"
#include "core/loss/family.h"

namespace linserve {

// Two figures of a regression need its rows in order. Each tally keeps up to `capacity` rows, and
// then merges neighbours in pairs, so that a stream of any length takes bounded memory.

// Actual against expected totals, by the predicted rate: the prediction for one unit of exposure.
class LiftTally {
 public:
  explicit LiftTally(size_t capacity) : capacity_(capacity) {}

  // Each of `totals` is multiplied by the row's weight.
  void Add(double rate, const PredictionTenth& totals);
  // Fills in the tenths and the Gini index.
  void Finish(const MetricLog& log, RegressionMetrics& metrics);
  size_t bytes() const { return entries_.capacity() * sizeof(Entry); }

 private:
  struct Entry : PredictionTenth {
    double rate = 0;
  };
  void SortAndJoinTies();

  size_t capacity_;
  std::vector<Entry> entries_;
  bool has_negative_ = false;
};

// The loss of the best constant for the rows. Merging loses nothing where the loss is a deviance.
class ConstantLossTally {
 public:
  // `family` must outlive the tally.
  ConstantLossTally(const Family& family, size_t capacity)
      : family_(&family), capacity_(capacity) {}

  // A row as Family::AsRates gives it.
  void Add(double target, double weight);
  // The sum over rows of weight times loss.
  double Total() const { return merged_loss_ + LossAt(BestScore()); }
  size_t bytes() const { return entries_.capacity() * sizeof(Entry); }

 private:
  struct Entry {
    double target = 0;
    double weight = 0;
  };
  Responses AsResponses() const;
  double BestScore() const;
  double LossAt(double score) const;

  const Family* family_;
  size_t capacity_;
  std::vector<Entry> entries_;
  double merged_loss_ = 0;  // what merging took from the loss
};

}  // namespace linserve
