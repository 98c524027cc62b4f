#include "core/solve/coordinate_hessian.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/linalg/cholesky.h"
#include "core/linalg/gram.h"
#include "core/linalg/gram_kernel.h"
#include "core/linalg/parallel.h"

namespace linserve {
namespace {

// The state is Hv. The factor of the support follows it as coordinates come and go.
class Explicit final : public CoordinateHessian {
 public:
  // features x outputs: each coordinate's row of the matrix.
  using Places = Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic>;

  Explicit(Matrix hessian, Places places, const Watch& watch)
      : hessian_(std::move(hessian)), places_(std::move(places)), watch_(watch) {}

  Matrix Zero() const override { return Matrix::Zero(hessian_.rows(), 1); }
  void Add(Coordinate at, double amount, Matrix& state) const override {
    kernels::Axpy(amount, &hessian_(0, Place(at)), state.size(), state.data());
  }
  // A large matrix comes from memory, so this reads only its lower half where that is less.
  Matrix StateOf(const std::vector<Coordinate>& support, const Vector& amounts) const override {
    const Index size = hessian_.rows();
    if (size < 500 || 2 * amounts.size() < size)
      return CoordinateHessian::StateOf(support, amounts);
    Vector v = Vector::Zero(size);
    for (Index e = 0; e < amounts.size(); ++e) v[Place(support[e])] = amounts[e];
    const auto sum_columns = [&](Index begin, Index end) {
      Matrix state = Zero();
      for (Index j = begin; j < end; ++j) {
        const double* column = &hessian_(j, j);
        state(j) += kernels::InnerProduct(column, &v[j], size - j);
        if (v[j] != 0) kernels::Axpy(v[j], column + 1, size - j - 1, &state(j) + 1);
      }
      return state;
    };
    return ParallelSum<Matrix>(0, size, PartCount(1.0 * size * size, size), sum_columns,
                               [](Matrix& left, const Matrix& right) { left += right; });
  }
  double Read(Coordinate at, const Matrix& state) const override { return state(Place(at), 0); }
  double Diagonal(Coordinate at) const override { return hessian_(Place(at), Place(at)); }

  Inverse InverseOn(const std::vector<Coordinate>& support, const Vector& l2) override {
    std::vector<Index> positions(hessian_.rows(), -1);  // in `support`
    for (Index e = 0; e < std::ssize(support); ++e) positions[Place(support[e])] = e;
    const auto gone = [&](Index place) { return positions[place] < 0; };
    const size_t removed = std::ranges::count_if(factored_, gone);
    const size_t added = support.size() + removed - factored_.size();
    // A new factor takes as long as a change to about a sixteenth of its rows.
    if (!factor_ || removed + added > 4 + support.size() / 16 || !Near(l2)) {
      Refactor(support, l2);
    } else {
      for (Index e = std::ssize(factored_) - 1; e >= 0; --e) {
        if (gone(factored_[e])) factor_->Remove(e);
      }
      std::erase_if(factored_, gone);
      AppendOthers(support);
    }
    std::vector<Index> order;
    order.reserve(factored_.size());
    for (const Index place : factored_) order.push_back(positions[place]);
    return [this, order = std::move(order)](const Vector& b) {
      Vector solution(b.size());
      solution(order) = factor_->Solve(b(order));
      return solution;
    };
  }

 private:
  Index Place(Coordinate at) const { return places_(at.feature, at.output); }

  // The support's columns may depend on each other. This keeps a pivot above the factor's limit.
  double Damped(Coordinate at) const { return (Diagonal(at) + l2_[at.feature]) * (1 + 1e-11); }

  // Conjugate gradients make up for a factor's other L2 term in a few steps.
  bool Near(const Vector& l2) const {
    return (l2.array() <= 1.5 * l2_.array() && l2_.array() <= 1.5 * l2.array()).all();
  }

  void Refactor(const std::vector<Coordinate>& support, const Vector& l2) {
    l2_ = l2;
    factor_.reset();
    factored_.clear();
    for (const Coordinate at : support) factored_.push_back(Place(at));
    Matrix block = hessian_(factored_, factored_);
    for (Index e = 0; e < block.rows(); ++e) block(e, e) = Damped(support[e]);
    factor_.emplace(std::move(block), std::vector<Index>(), watch_);
  }

  void AppendOthers(const std::vector<Coordinate>& support) {
    std::vector<bool> present(hessian_.rows());
    for (const Index place : factored_) present[place] = true;
    std::vector<Coordinate> others;
    for (const Coordinate at : support) {
      if (present[Place(at)]) continue;
      others.push_back(at);
      factored_.push_back(Place(at));
    }
    if (others.empty()) return;
    Matrix columns = hessian_(factored_, std::span(factored_).last(others.size()));
    for (Index e = 0; e < columns.cols(); ++e) {
      columns(columns.rows() - columns.cols() + e, e) = Damped(others[e]);
    }
    factor_->Append(std::move(columns));
  }

  Matrix hessian_;
  Places places_;
  const Watch& watch_;
  std::optional<Cholesky> factor_;
  std::vector<Index> factored_;  // the place of each of its rows
  Vector l2_;                    // that it was made with
};

// The state is Xv, then one more column: for softmax each row's mean of Xv under its probabilities,
// else zero.
class ByColumns final : public CoordinateHessian {
 public:
  ByColumns(const LocalObjective& objective, const Point& point,
            const std::vector<Coordinate>& working_set)
      : curvature_(point.curvature), columns_(objective.x.width()) {
    if (objective.loss.coupled()) inverse_weights_ = objective.responses.weights.cwiseInverse();
    std::vector<bool> wanted(columns_.size());
    for (const Coordinate at : working_set) wanted[at.feature] = true;
    objective.x.CountPass();
    Entries row;
    for (Index i = 0; i < objective.x.rows(); ++i) {
      objective.x.LoadRow(i, row);
      for (size_t e = 0; e < row.indices.size(); ++e) {
        if (!wanted[row.indices[e]]) continue;
        columns_[row.indices[e]].indices.push_back(i);
        columns_[row.indices[e]].values.push_back(row.values[e]);
      }
    }
  }

  Matrix Zero() const override { return Matrix::Zero(curvature_.rows(), curvature_.cols() + 1); }

  void Add(Coordinate at, double amount, Matrix& state) const override {
    ForEach(at, [&](Index i, double x, double c) {
      state(i, at.output) += amount * x;
      if (coupled()) state(i, curvature_.cols()) += amount * x * c * inverse_weights_[i];
    });
  }

  double Read(Coordinate at, const Matrix& state) const override {
    double sum = 0;
    ForEach(at, [&](Index i, double x, double c) {
      sum += x * c * (state(i, at.output) - state(i, curvature_.cols()));
    });
    return sum;
  }

  double Diagonal(Coordinate at) const override {
    double sum = 0;
    ForEach(at, [&](Index i, double x, double c) {
      sum += x * x * c * (coupled() ? std::max(1 - c * inverse_weights_[i], 1e-16) : 1);
    });
    return sum;
  }

 private:
  bool coupled() const { return inverse_weights_.size() > 0; }

  // Calls visit(row, value, curvature) for each entry of a column.
  template <typename Visit>
  void ForEach(Coordinate at, const Visit& visit) const {
    const Entries& column = columns_[at.feature];
    for (size_t e = 0; e < column.indices.size(); ++e) {
      visit(column.indices[e], column.values[e], curvature_(column.indices[e], at.output));
    }
  }

  const Matrix& curvature_;
  Vector inverse_weights_;
  std::vector<Entries> columns_;
};

// The lower triangle of softmax's Hessian. With c = wp, a row adds x_j x_j' (c_k [k = l] - c_k c_l
// / w) for the coordinates (j, k) and (j', l): a square within each class, less a square over all.
Matrix SoftmaxTriangle(const LocalObjective& objective, const Point& point,
                       const std::vector<Coordinate>& coordinates) {
  constexpr Index kRows = 128;
  const DesignMatrix& x = objective.x;
  const Index size = std::ssize(coordinates);
  const Index classes = point.coefficients.cols();
  std::vector<Index> ends(classes + 1);  // class k has the coordinates from ends[k] to ends[k + 1]
  for (Index e = 0; e < size; ++e) {
    std::fill(ends.begin() + coordinates[e].output + 1, ends.end(), e + 1);
  }
  x.CountPass();
  Matrix hessian = Matrix::Zero(size, size);
  std::vector<Matrix> within;
  within.reserve(classes);
  for (Index k = 0; k < classes; ++k) {
    within.emplace_back(Matrix::Zero(ends[k + 1] - ends[k], ends[k + 1] - ends[k]));
  }
  const DenseTile storage(kRows, size, true);
  const kernels::Strided<double> tile = storage.view();  // of x_j c_k
  Entries entries;
  Vector row = Vector::Zero(x.width());
  for (Index first = 0; first < x.rows() && !x.watch().Cancelled(); first += kRows) {
    const Index count = std::min(kRows, x.rows() - first);
    const Matrix curvature = point.curvature.middleRows(first, count).cwiseMax(1e-300);
    for (Index i = 0; i < count; ++i) {
      x.LoadRow(first + i, entries);
      row(entries.indices) = Eigen::Map<Vector>(entries.values.data(), std::ssize(entries.values));
      for (Index e = 0; e < size; ++e) {
        tile(i, e) = row[coordinates[e].feature] * curvature(i, coordinates[e].output);
      }
      row(entries.indices).setZero();
    }
    Vector factors = objective.responses.weights.segment(first, count).array().rsqrt();
    kernels::AddLowerTriangle(tile, factors.data(), count, size, View(hessian));
    for (Index k = 0; k < classes; ++k) {
      if (within[k].size() == 0) continue;
      factors = curvature.col(k).array().rsqrt();
      kernels::AddLowerTriangle(tile.From(0, ends[k]), factors.data(), count, within[k].rows(),
                                View(within[k]));
    }
  }
  hessian = -hessian;
  for (Index k = 0; k < classes; ++k) {
    // 1 - p is known only to eps, and must not reach zero while the gradient has not.
    within[k].diagonal() *= 1 + 1e-14;
    hessian.block(ends[k], ends[k], within[k].rows(), within[k].rows()) += within[k];
  }
  return hessian;
}

}  // namespace

Matrix CoordinateHessian::StateOf(const std::vector<Coordinate>& support,
                                  const Vector& amounts) const {
  Matrix state = Zero();
  for (Index e = 0; e < amounts.size(); ++e) Add(support[e], amounts[e], state);
  return state;
}

std::unique_ptr<CoordinateHessian> ExplicitHessian(const Objective& objective, const Point& point) {
  const Index width = point.coefficients.rows();
  return std::make_unique<Explicit>(std::move(objective.HessianBlocks(point)[0]),
                                    Eigen::VectorX<Index>::LinSpaced(width, 0, width - 1),
                                    objective.watch);
}

std::unique_ptr<CoordinateHessian> SoftmaxHessian(const LocalObjective& objective,
                                                  const Point& point,
                                                  const std::vector<Coordinate>& coordinates) {
  const DesignMatrix& x = objective.x;
  const Index size = std::ssize(coordinates);
  const Index classes = point.coefficients.cols();
  Explicit::Places places = Explicit::Places::Constant(x.width(), classes, -1);
  std::vector<Index> joint_places;
  for (const Coordinate at : coordinates) {
    places(at.feature, at.output) = std::ssize(joint_places);
    joint_places.push_back(at.output * x.width() + at.feature);
  }
  // The blocks of the whole Hessian are symmetric, and those on its diagonal are sums of the
  // others. So where most coordinates are wanted, all of them cost less.
  constexpr double kLoadingCost = 25;
  const double pairs = classes * (classes - 1) / 2.0;
  const double joint_cost = pairs * (GramCost(x) + kLoadingCost * x.ProductCost());
  const bool joint = 1.7 * size > x.width() * classes &&
                     joint_cost < x.rows() * (1 + 1.0 / classes) * size * size / 2;
  Matrix hessian = joint ? Matrix(objective.JointHessian(point)(joint_places, joint_places))
                         : SoftmaxTriangle(objective, point, coordinates);
  MirrorLowerTriangle(hessian);
  if (x.intercept()) {
    // Moving all intercepts alike changes nothing, so curvature added there changes no step.
    const Eigen::VectorX<Index> all = places.row(x.features()).transpose();
    hessian(all, all).array() += hessian.diagonal()(all).mean() / static_cast<double>(classes);
  }
  return std::make_unique<Explicit>(std::move(hessian), std::move(places), x.watch());
}

std::unique_ptr<CoordinateHessian> ColumnHessian(const LocalObjective& objective,
                                                 const Point& point,
                                                 const std::vector<Coordinate>& working_set) {
  return std::make_unique<ByColumns>(objective, point, working_set);
}

}  // namespace linserve
