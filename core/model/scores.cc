#include "core/model/scores.h"

#include <algorithm>
#include <array>

#include "core/linalg/parallel.h"
#include "core/loss/loss.h"
#include "core/model/link.h"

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

  // The scores of kCount outputs from `first` on, which stay in registers along a row.
  template <size_t kCount, typename T>
  void AddOutputs(const DenseBlock& block, const T* values, size_t first) const {
    const size_t row_step = block.row_major ? block.width : 1;
    const size_t step = block.row_major ? 1 : rows;
    for (size_t i = begin; i < end; ++i) {
      double* out = scores + i * outputs + first;
      std::array<double, kCount> sums;
#pragma GCC unroll 4
      for (size_t k = 0; k < kCount; ++k) sums[k] = out[k];
      for (size_t j = 0; j < block.width; ++j) {
        const double value = values[i * row_step + j * step] - centers[j];
#pragma GCC unroll 4
        for (size_t k = 0; k < kCount; ++k)
          sums[k] += value * coefficients[j * outputs + first + k];
      }
#pragma GCC unroll 4
      for (size_t k = 0; k < kCount; ++k) out[k] = sums[k];
    }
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
    const bool centered =
        std::any_of(centers, centers + block.width, [](double c) { return c != 0; });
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

std::vector<double> LogProbabilities(const Model& model, std::span<const double> scores) {
  const Link link = LinkOf(model.spec, model.classes, model.calibration);
  const size_t outputs = model.output_count();
  const size_t rows = scores.size() / outputs;
  std::vector<double> result(rows * link.classes);
  for (size_t i = 0; i < rows; ++i) {
    link.LogProbabilities(scores.subspan(i * outputs, outputs),
                          std::span(result).subspan(i * link.classes, link.classes));
  }
  return result;
}

double TotalLoss(const Model& model, std::span<const double> scores,
                 std::span<const double> targets, std::span<const double> weights) {
  std::vector<Index> rows;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) rows.push_back(static_cast<Index>(i));
  }
  const auto chosen = [&](std::span<const double> values) -> Matrix {
    const auto count = static_cast<Index>(weights.size());
    return Eigen::Map<const Coefficients>(values.data(), count, values.size() / count)(rows,
                                                                                       Eigen::all);
  };
  if (rows.empty()) return 0;
  Matrix block = chosen(scores);
  Matrix curvature(block.rows(), block.cols());
  const Matrix y = chosen(targets);
  const Matrix w = chosen(weights);
  const Link link = LinkOf(model.spec, model.classes, {});
  if (link.softmax) return SoftmaxLoss().Evaluate(y.data(), w.data(), block, curvature);
  double total = 0;
  for (Index k = 0; k < block.cols(); ++k) {
    const auto sign = [&](double label) {
      return SignOfClass(link, static_cast<size_t>(label), k);
    };
    const Vector own = model.is_classifier() ? Vector(y.col(0).unaryExpr(sign)) : Vector(y.col(k));
    total += TraitsOf(model.spec.loss.kind)
                 .loss()
                 .Evaluate(own.data(), w.data(), block.col(k), curvature.col(k));
  }
  return total;
}

}  // namespace linserve
