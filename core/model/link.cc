#include "core/model/link.h"

#include <algorithm>
#include <cmath>

#include "core/loss/family.h"

namespace linserve {

void Link::LogProbabilities(std::span<const double> scores, std::span<double> out) const {
  if (softmax) {
    std::ranges::copy(scores, out.begin());
  } else {
    for (size_t k = 0; k < scores.size(); ++k) {
      // ln sigmoid(z) = min(z, 0) - ln(1 + exp(-|z|)).
      const double z = sigmoids[k].slope * scores[k] + sigmoids[k].shift;
      const double rest = std::log1p(std::exp(-std::abs(z)));
      if (scores.size() == 1) {
        out[positive] = std::min(z, 0.0) - rest;
        out[1 - positive] = std::min(-z, 0.0) - rest;
        return;
      }
      out[k] = std::min(z, 0.0) - rest;
    }
  }
  // Normalise in log space. The largest term is exactly 1, and is kept out of the sum.
  const auto largest = std::ranges::max_element(out);
  const double top = *largest;
  double others = 0;
  for (double& value : out) {
    value -= top;
    if (&value != &*largest) others += std::exp(value);
  }
  const double log_total = std::log1p(others);
  for (double& value : out) value -= log_total;
}

Vector Link::Signs(const ConstBlock& labels, Index output) const {
  const auto scored = static_cast<double>(outputs() == 1 ? positive : output);
  return 2 * (labels.col(0).array() == scored).cast<double>() - 1;
}

Link LinkOf(const Spec& spec, std::span<const std::string> classes,
            const std::vector<Calibration>& calibration) {
  Link link{classes.size(), 1, spec.loss.multiclass == Multiclass::kSoftmax, calibration};
  if (classes.size() == 2 && spec.loss.positive_class == classes[0]) link.positive = 0;
  if (!link.softmax && calibration.empty()) {
    link.sigmoids.assign(classes.size() == 2 ? 1 : classes.size(),
                         {TraitsOf(spec.loss.kind).probability_slope, 0});
  }
  return link;
}

}  // namespace linserve
