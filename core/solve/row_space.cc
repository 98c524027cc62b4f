#include "core/solve/row_space.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "core/linalg/cholesky.h"
#include "core/linalg/gram_kernel.h"
#include "core/linalg/parallel.h"
#include "core/solve/strategy.h"

namespace linserve {
namespace {

// Adds the categorical and sparse features' part of X S^-2 X' to its lower triangle.
void AddSparseRowProducts(const Problem& problem, Matrix& products) {
  const DesignMatrix& x = problem.x;
  std::vector<Entries> rows(x.rows());
  Vector scaled = Vector::Zero(x.width());
  for (Index i = 0; i < x.rows() && !x.watch().Cancelled(); ++i) {
    x.AppendSparseEntries(i, rows[i]);
    for (size_t e = 0; e < rows[i].indices.size(); ++e) {
      const double scale = problem.penalty_scales[rows[i].indices[e]];
      scaled[rows[i].indices[e]] = rows[i].values[e] / scale / scale;
    }
    for (Index other = 0; other <= i; ++other) {
      for (size_t e = 0; e < rows[other].indices.size(); ++e) {
        products(i, other) += rows[other].values[e] * scaled[rows[other].indices[e]];
      }
    }
    scaled(rows[i].indices).setZero();
  }
}

// The lower triangle of X S^-2 X'.
Matrix RowProducts(const Problem& problem) {
  constexpr Index kFeatures = 128;  // at a time
  const DesignMatrix& x = problem.x;
  const Index rows = x.rows();
  const Index dense = x.dense_width() - (x.intercept() ? 1 : 0);
  const auto sum_features = [&](Index begin, Index end) {
    Matrix sum = Matrix::Zero(rows, rows);
    Matrix tile(rows, kFeatures);
    for (Index first = begin; first < end && !x.watch().Cancelled(); first += kFeatures) {
      const std::span features(&x.dense_columns()[first], std::min(kFeatures, end - first));
      x.LoadFeatures(features, tile);
      const Vector factors = problem.penalty_scales(features).cwiseInverse();
      kernels::AddLowerTriangle(View(tile).Transposed(), factors.data(), features.size(), rows,
                                View(sum));
    }
    return sum;
  };
  x.CountPass();
  const double size = 1.0 * rows * rows;
  auto products = ParallelSum<Matrix>(0, dense, PartCount(size * dense / 2, 4 * size), sum_features,
                                      [](Matrix& left, const Matrix& right) { left += right; });
  if (x.dense_width() < x.width()) AddSparseRowProducts(problem, products);
  return products;
}

}  // namespace

bool RowSpace::Suits(const Problem& problem) {
  // Beyond this, a Newton step on the rows' square takes as long as conjugate gradients.
  constexpr Index kMostRows = 1500;
  const DesignMatrix& x = problem.x;
  if (problem.l1_share > 0 || !problem.family.smooth() || !problem.orderings.empty() ||
      problem.solver.kind != SolverKind::kUnspecified || x.rows() < 2 || x.rows() > kMostRows ||
      x.features() < 2 * x.rows() || UsesHessian(problem, true)) {
    return false;
  }
  // Conjugate gradients take some hundreds of products for each output.
  if (std::pow(x.rows(), 3) > 300 * x.ProductCost()) return false;
  // A few features that are a thousand times the rest would leave the others ten digits.
  Vector scales = problem.penalty_scales.head(x.features());
  const double least = scales.minCoeff();
  std::ranges::nth_element(scales, scales.begin() + scales.size() / 2);
  const auto plain = [](const auto& block) {
    return std::ranges::all_of(block.values, [](double value) { return std::abs(value) < 1e3; });
  };
  return least > std::max(1e-3 * scales[scales.size() / 2], 1e-50) && least < 1e50 &&
         std::ranges::all_of(x.sparse(), plain);
}

RowSpace::RowSpace(const Problem& wide) : wide_(wide), narrow_(wide) {
  const Index rows = wide.x.rows();
  Matrix products = RowProducts(wide);
  // Dividing by this makes the new features of size 1, as solvers expect.
  const double unit = std::max(products.trace() / static_cast<double>(rows * rows), 1e-200);
  products /= unit;
  const Cholesky factor(std::move(products), {}, wide.x.watch());
  const auto lower = std::make_shared<Matrix>(factor.Lower());
  narrow_.x = wide.x.WithBlocks({DenseBlock{.width = static_cast<size_t>(rows),
                                            .doubles = Buffer<double>::View(Span(*lower), lower)}});
  narrow_.penalty_scales = Vector::Zero(narrow_.x.width());
  narrow_.penalty_scales.head(rows).setConstant(1 / std::sqrt(unit));
  to_row_factors_ = factor.InverseFactor() / unit;
}

Coefficients RowSpace::Widen(const Coefficients& narrow) const {
  const Index features = wide_.x.features();
  Coefficients wide =
      wide_.x.MultiplyTransposed(Product(to_row_factors_, Matrix(narrow.topRows(wide_.x.rows()))));
  wide.topRows(features).array().colwise() /= wide_.penalty_scales.head(features).array().square();
  if (wide_.x.intercept()) wide.bottomRows(1) = narrow.bottomRows(1);
  return wide;
}

}  // namespace linserve
