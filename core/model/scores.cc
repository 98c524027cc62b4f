#include "core/model/scores.h"

#include <algorithm>
#include <array>

#include "core/linalg/matrix.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// Adds blocks' terms to the scores of some rows. Every score gets its terms in feature order, by
// plain multiplication and addition, so that a model predicts the same bits in any batch and on any
// processor.
struct ScoreAdder {
  size_t begin;
  size_t end;
  size_t rows;
  size_t outputs;
  const double* centers;
  const double* coefficients;
  double* scores;

  void Add(size_t row, size_t feature, double value) const {
    double* __restrict out = scores + row * outputs;
    const double* __restrict in = coefficients + feature * outputs;
    for (size_t k = 0; k < outputs; ++k) out[k] += value * in[k];
  }

  // The scores of kCount outputs from `first` on, for kRows rows from row i on. They stay in
  // registers along the rows, and no addition waits for the one before.
  template <size_t kRows, size_t kCount, typename T>
  void AddPatch(const DenseBlock& block, const T* values, size_t i, size_t first) const {
    const size_t row_step = block.row_major ? block.width : 1;
    const size_t step = block.row_major ? 1 : rows;
    double* out = scores + i * outputs + first;
    std::array<double, kRows * kCount> sums;
#pragma GCC unroll 4
    for (size_t s = 0; s < sums.size(); ++s) sums[s] = out[s / kCount * outputs + s % kCount];
    for (size_t j = 0; j < block.width; ++j) {
#pragma GCC unroll 4
      for (size_t s = 0; s < sums.size(); ++s) {
        const double value = values[(i + s / kCount) * row_step + j * step] - centers[j];
        sums[s] += value * coefficients[j * outputs + first + s % kCount];
      }
    }
#pragma GCC unroll 4
    for (size_t s = 0; s < sums.size(); ++s) out[s / kCount * outputs + s % kCount] = sums[s];
  }

  template <size_t kCount, typename T>
  void AddOutputs(const DenseBlock& block, const T* values, size_t first) const {
    constexpr size_t kRows = 4 / kCount;
    size_t i = begin;
    for (; i + kRows <= end; i += kRows) AddPatch<kRows, kCount>(block, values, i, first);
    for (; i < end; ++i) AddPatch<1, kCount>(block, values, i, first);
  }

  template <typename T>
  void AddDense(const DenseBlock& block, const T* values) const {
    size_t k = 0;
    for (; k + 4 <= outputs; k += 4) AddOutputs<4>(block, values, k);
    if (outputs - k == 3) AddOutputs<3>(block, values, k);
    if (outputs - k == 2) AddOutputs<2>(block, values, k);
    if (outputs - k == 1) AddOutputs<1>(block, values, k);
  }

  void operator()(const DenseBlock& block) const {
    if (block.width == 1 && outputs == 1 && block.floats.empty()) {
      const auto count = static_cast<Index>(end - begin);
      const Eigen::Map<const Eigen::ArrayXd> values(block.doubles.data() + begin, count);
      Eigen::Map<Eigen::ArrayXd>(scores + begin, count) += (values - *centers) * *coefficients;
      return;
    }
    block.floats.empty() ? AddDense(block, block.doubles.data())
                         : AddDense(block, block.floats.data());
  }

  void operator()(const CategoricalBlock& block) const {
    for (size_t i = begin; i < end; ++i) {
      if (block.codes[i] >= 0) Add(i, block.codes[i], 1);
    }
  }

  void operator()(const SparseBlock& block) const {
    // A model trained on dense vectors has centres, which the absent entries owe too.
    const bool centered = !block.uncentered && std::any_of(centers, centers + block.width,
                                                           [](double c) { return c != 0; });
    std::vector<double> row(centered ? block.width : 0);
    for (size_t i = begin; i < end; ++i) {
      std::ranges::fill(row, 0);
      for (size_t e = block.row_starts[i]; e < block.row_starts[i + 1]; ++e) {
        if (centered) {
          row[block.indices[e]] = block.values[e];
        } else {
          Add(i, block.indices[e], block.values[e]);
        }
      }
      for (size_t j = 0; j < row.size(); ++j) Add(i, j, row[j] - centers[j]);
    }
  }
};

}  // namespace

std::vector<double> LinearScores(const std::vector<FeatureBlock>& blocks, size_t rows,
                                 std::span<const double> centers,
                                 std::span<const double> coefficients,
                                 std::span<const double> intercepts) {
  const size_t outputs = intercepts.size();
  std::vector<double> scores(rows * outputs);
  constexpr size_t kRun = 256;
  const auto score_run = [&](size_t run) {
    ScoreAdder adder{run * kRun,     std::min(rows, (run + 1) * kRun),
                     rows,           outputs,
                     centers.data(), coefficients.data(),
                     scores.data()};
    for (size_t i = adder.begin; i < adder.end; ++i) {
      std::ranges::copy(intercepts, &scores[i * outputs]);
    }
    for (const FeatureBlock& block : blocks) {
      std::visit(adder, block);
      const size_t width = std::visit([](const auto& any) { return any.width; }, block);
      adder.centers += width;
      adder.coefficients += width * outputs;
    }
  };
  const size_t runs = (rows + kRun - 1) / kRun;
  // Small batches stay on the caller's thread, clear of any training.
  if (rows * coefficients.size() > 4'000'000) {
    ParallelFor(runs, score_run);
  } else {
    for (size_t run = 0; run < runs; ++run) score_run(run);
  }
  return scores;
}

}  // namespace linserve
