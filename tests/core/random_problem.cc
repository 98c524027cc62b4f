#include "tests/core/random_problem.h"

#include <numeric>

namespace linserve {

Matrix RandomNumbers::Normal(Index rows, Index columns) {
  std::normal_distribution<double> normal;
  Matrix matrix(rows, columns);
  for (Index i = 0; i < matrix.size(); ++i) matrix.data()[i] = normal(engine_);
  return matrix;
}

FeatureBlock ColumnsOf(const Matrix& matrix) {
  return DenseBlock{static_cast<size_t>(matrix.cols()),
                    std::vector<double>(matrix.data(), matrix.data() + matrix.size())};
}

std::vector<uint32_t> FirstRows(Index count) {
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

MixedFeatures RandomFeatures(RandomNumbers& random, Index rows, Index vector_width) {
  constexpr Index kLevels = 4;
  constexpr Index kSparseWidth = 5;
  const Matrix numbers = random.Normal(rows, 3);
  const Eigen::MatrixXf vectors = random.Normal(vector_width, rows).cast<float>();
  Matrix levels = Matrix::Zero(rows, kLevels);
  Matrix sparse = Matrix::Zero(rows, kSparseWidth);
  const Matrix sparse_values = random.Normal(rows, kSparseWidth);
  std::vector<int32_t> codes;
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> indices;
  std::vector<double> values;
  for (Index i = 0; i < rows; ++i) {
    codes.push_back(static_cast<int32_t>(random.Below(kLevels + 1)) - 1);
    if (codes.back() >= 0) levels(i, codes.back()) = 1;
    for (Index step = 0, j = random.Below(kSparseWidth); step < i % 4; ++step) {
      j = (j + 2) % kSparseWidth;
      indices.push_back(j);
      values.push_back(sparse(i, j) = sparse_values(i, j));
    }
    starts.push_back(indices.size());
  }
  MixedFeatures features;
  features.blocks = {
      CategoricalBlock{kLevels, codes}, ColumnsOf(numbers),
      SparseBlock{kSparseWidth, starts, indices, values},
      DenseBlock{.width = static_cast<size_t>(vector_width),
                 .floats = std::vector<float>(vectors.data(), vectors.data() + vectors.size()),
                 .row_major = true}};
  features.plain.resize(rows, kLevels + 3 + kSparseWidth + vector_width);
  features.plain << levels, numbers, sparse, vectors.transpose().cast<double>();
  return features;
}

std::vector<FeatureBlock> WideWords(RandomNumbers& random, Index rows, Index width) {
  std::vector<uint64_t> starts = {0};
  std::vector<uint32_t> indices;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = random.Below(5); j < width; j += 1 + random.Below(2 * j + 2))
      indices.push_back(j);
    starts.push_back(indices.size());
  }
  const std::vector<double> ones(indices.size(), 1);
  return {SparseBlock{static_cast<size_t>(width), starts, indices, ones}};
}

Problem RandomProblem(RandomNumbers& random, const std::vector<FeatureBlock>& blocks, Index rows,
                      LossKind loss, Index classes, Watch& watch) {
  Problem problem{.x = DesignMatrix(blocks, FirstRows(rows), true, watch),
                  .family = Family({.kind = loss,
                                    .multiclass = classes > 0 ? Multiclass::kSoftmax
                                                              : Multiclass::kUnspecified}),
                  .responses = {.weights = random.Normal(rows, 1).cwiseAbs().array() + 0.5},
                  .softmax_classes = classes,
                  .solver = {.tolerance = 1e-10}};
  problem.responses.weights /= problem.responses.weights.sum();
  const Index width = problem.x.width();
  problem.penalty_scales = random.Normal(width, 1).cwiseAbs().array() + 0.5;
  problem.penalty_scales[width - 1] = 0;
  const Index outputs = problem.outputs_per_fit();
  const Matrix noise = random.Normal(rows, outputs);
  const Coefficients truth = random.Normal(width, outputs) * 2 / std::sqrt(width);
  const Matrix scores = problem.x.Multiply(truth) + noise;
  problem.responses.targets =
      problem.family.regresses ? scores : Matrix(scores.leftCols(1).cwiseSign());
  if (problem.family.log_link) {
    problem.responses.offsets = 0.5 * random.Normal(rows, 1);
    problem.responses.targets =
        (scores / 2).array().exp().round().max(problem.family.may_separate() ? 0 : 0.5);
  }
  if (problem.family.logit_link) {
    problem.responses.offsets = 0.5 * random.Normal(rows, 1);
    problem.responses.targets = (scores.unaryExpr(&Sigmoid) * 8).array().round() / 8;
  }
  for (Index i = 0; i < rows && classes > 0; ++i) {
    Index best = 0;
    scores.row(i).maxCoeff(&best);
    problem.responses.targets(i, 0) = static_cast<double>(best);
  }
  return problem;
}

}  // namespace linserve
