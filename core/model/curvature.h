#pragma once

#include <cstddef>
#include <vector>

namespace linserve {

// The Hessian of the mean training loss at a model's coefficients, which stands in for the training
// rows in an update. Its columns are (feature - center) * scale, and then the intercept if any.
struct Curvature {
  double weight = 0;           // of all the rows, with class weights
  std::vector<double> scales;  // one a feature
  std::vector<double> means;   // one a feature, where the model has no intercept and so no means
  bool whole = false;
  // One block that serves every output, or one for each. A whole block is a lower triangle, column
  // after column. Any other is the diagonal, and then the intercept's column.
  std::vector<double> blocks;

  size_t BlockSize(size_t width) const { return whole ? width * (width + 1) / 2 : 2 * width; }
};

}  // namespace linserve
