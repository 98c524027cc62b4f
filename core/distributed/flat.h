#pragma once

#include <vector>

#include "core/linalg/matrix.h"

// Matrices in the flat arrays of a pass and its sum, each in its own storage order.
namespace linserve {

template <typename M>
void AppendFlat(std::vector<double>& numbers, const M& matrix) {
  numbers.insert(numbers.end(), matrix.data(), matrix.data() + matrix.size());
}

template <typename... Ms>
std::vector<double> Flat(const Ms&... matrices) {
  std::vector<double> numbers;
  (AppendFlat(numbers, matrices), ...);
  return numbers;
}

// Takes one matrix after another from an array whose size has been checked.
class FlatReader {
 public:
  explicit FlatReader(const std::vector<double>& numbers) : next_(numbers.data()) {}

  double Number() { return *next_++; }

  template <typename M>
  M Take(Index rows, Index columns = 1) {
    const Eigen::Map<const M> matrix(next_, rows, columns);
    next_ += matrix.size();
    return matrix;
  }

 private:
  const double* next_;
};

}  // namespace linserve
