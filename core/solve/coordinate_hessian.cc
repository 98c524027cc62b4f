#include "core/solve/coordinate_hessian.h"

namespace linserve {
namespace {

// The state is Hv.
class Explicit final : public CoordinateHessian {
 public:
  explicit Explicit(Matrix hessian) : hessian_(std::move(hessian)) {}

  Matrix Zero() const override { return Matrix::Zero(hessian_.rows(), 1); }
  void Add(Coordinate at, double amount, Matrix& state) const override {
    state += amount * hessian_.col(at.feature);
  }
  double Read(Coordinate at, const Matrix& state) const override { return state(at.feature, 0); }
  double Diagonal(Coordinate at) const override { return hessian_(at.feature, at.feature); }

 private:
  Matrix hessian_;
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

}  // namespace

std::unique_ptr<CoordinateHessian> ExplicitHessian(const Objective& objective, const Point& point) {
  return std::make_unique<Explicit>(std::move(objective.HessianBlocks(point)[0]));
}

std::unique_ptr<CoordinateHessian> ColumnHessian(const LocalObjective& objective,
                                                 const Point& point,
                                                 const std::vector<Coordinate>& working_set) {
  return std::make_unique<ByColumns>(objective, point, working_set);
}

}  // namespace linserve
