#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/model/model.h"

namespace linserve {

// How a classifier's scores become probabilities.
struct Link {
  size_t classes = 0;
  size_t positive = 0;  // the class of the score, where two classes have one
  bool softmax = false;
  std::vector<Calibration> sigmoids;  // one an output, unless softmax

  // Writes one row's log probabilities, one a class.
  void LogProbabilities(std::span<const double> scores, std::span<double> out) const;
};

// The link of a resolved spec. Without `calibration` the sigmoids are those that the loss implies.
Link LinkOf(const Spec& spec, std::span<const std::string> classes,
            const std::vector<Calibration>& calibration);

// What a binary loss sees of a class: +1 where `output` scores that class, else -1.
inline double SignOfClass(const Link& link, size_t label, size_t output) {
  return label == (link.classes == 2 && !link.softmax ? link.positive : output) ? 1 : -1;
}

}  // namespace linserve
