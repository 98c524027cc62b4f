#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/eval/evaluation.h"
#include "core/model/model.h"

namespace linserve {

// It mirrors the API's message of the same name.
struct EffectChange {
  std::string term;
  Metric before, after, change;
};

// How much each input column moves the scores of two models with the same targets and classes, and
// how much the two disagree about it.
class EffectChangeTally {
 public:
  // The models must outlive the tally.
  EffectChangeTally(const Model& before, const Model& after);

  // Each model's contributions are rows x outputs x columns. A row may weigh zero.
  void Add(std::span<const double> before, std::span<const double> after,
           std::span<const double> weights);
  // With the most changed first.
  std::vector<EffectChange> Finish(size_t most) const;

  static size_t BytesFor(const Model& before, const Model& after);

 private:
  struct Sums {
    void Add(long double value, double weight) {
      first += weight * value;
      second += weight * value * value;
    }

    long double first = 0;
    long double second = 0;
  };
  struct Term {
    std::string name;
    // Its position in each model's schema, or -1.
    ptrdiff_t in_before = -1;
    ptrdiff_t in_after = -1;
    // One an output. Empty where the figure does not exist.
    std::vector<Sums> before, after, change;
  };
  Metric Deviation(const std::vector<Sums>& outputs) const;

  const Model& before_;
  const Model& after_;
  std::vector<Term> terms_;
  // The second model's output for each of the first's. Empty where their units differ.
  std::vector<size_t> counterparts_;
  double sign_ = 1;  // negative where the other one of two classes is the positive one
  long double weight_ = 0;
};

}  // namespace linserve
