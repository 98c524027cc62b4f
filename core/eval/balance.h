#pragma once

#include <span>
#include <vector>

#include "core/eval/sampling.h"
#include "core/eval/task_tally.h"

namespace linserve {

// Actual over expected, and a classifier's rates, over the rows of one segment.
class BalanceTally {
 public:
  // The model must outlive the tally.
  BalanceTally(const Model& model, WeightMeaning weights_are);

  // As TaskTally::Add.
  void Add(const ScoredRows& run, const RunReadings& readings, std::span<const uint32_t> rows,
           const Responses& responses);
  // Without the ratios to another segment. `weight` is that of all rows added.
  std::vector<Balance> Report(double weight) const;
  size_t bytes() const;

 private:
  enum Figure { kActual, kExpected, kFigures };
  struct Subject {
    size_t position;  // among the targets or the classes
    MeanTally<kFigures> means;
    double actual = 0;
    double labelled = 0;
    double labelled_rightly = 0;
  };

  void AddInterval(const Subject& subject, double weight, Balance& balance) const;

  const Model& model_;
  std::vector<Subject> subjects_;
};

// Fills in the ratios of a segment's rates to those of `reference`.
void CompareRates(const Balance& reference, Balance& balance);

}  // namespace linserve
