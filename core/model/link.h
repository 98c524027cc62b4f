#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/linalg/matrix.h"
#include "core/model/spec.h"

namespace linserve {

// Turns one score into the probability sigmoid(slope * score + shift).
struct Calibration {
  double slope = 1;
  double shift = 0;
};

// How a classifier's scores become probabilities.
struct Link {
  size_t classes = 0;
  size_t positive = 0;  // the class of the score, where two classes have one
  bool softmax = false;
  std::vector<Calibration> sigmoids;  // one an output, unless softmax

  size_t outputs() const { return softmax ? classes : sigmoids.size(); }

  // Writes one row's log probabilities, one a class.
  void LogProbabilities(std::span<const double> scores, std::span<double> out) const;

  // What a binary loss sees of each row's class: +1 where `output` scores that class, else -1.
  Vector Signs(const ConstBlock& labels, Index output) const;
};

// The link of a resolved spec. Without `calibration` the sigmoids are those that the loss implies.
Link LinkOf(const Spec& spec, std::span<const std::string> classes,
            const std::vector<Calibration>& calibration);

}  // namespace linserve
