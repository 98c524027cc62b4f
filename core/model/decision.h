#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/model/spec.h"

namespace linserve {

// A classifier's sorted labels.
struct ClassList {
  std::span<const std::string> labels;
  bool numeric = false;

  // The label's position, or an error that says what it was given as and lists the classes.
  absl::StatusOr<size_t> Require(std::string_view label, std::string_view role) const;
};

// Whether a classifier with this loss has probabilities, of its own or by calibration.
bool GivesProbabilities(const LossSpec& loss);

// The checks that need no classes.
absl::Status CheckDecision(const Decision& decision);

// A decision, checked against a model's classes.
class DecisionRule {
 public:
  static absl::StatusOr<DecisionRule> Create(const Decision& decision, const ClassList& classes,
                                             size_t positive, bool has_probabilities);

  // Whether there is neither a threshold nor a cost, so that the best class wins.
  bool empty() const { return !threshold_ && costs_.empty(); }
  // The label of a row with these probabilities.
  int32_t Decide(std::span<const double> probabilities) const;
  double CostOf(size_t actual, size_t predicted) const;

 private:
  struct Entry {
    size_t predicted;
    size_t actual;
    double cost;

    std::pair<size_t, size_t> key() const { return {predicted, actual}; }
  };

  std::optional<double> threshold_;
  size_t positive_ = 0;
  std::vector<Entry> costs_;  // sorted by key
};

}  // namespace linserve
