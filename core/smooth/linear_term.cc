#include <algorithm>
#include <cmath>

#include "core/linalg/gram.h"
#include "core/linalg/moments.h"
#include "core/smooth/smooth_term.h"

namespace linserve::gam {
namespace {

class LinearTerm final : public SmoothTerm {
 public:
  LinearTerm(const DesignMatrix& x, const Vector& weights, bool solved_directly, Vector& centers)
      : x_(x), scales_(Vector::Ones(x.features())), solved_directly_(solved_directly) {
    const Moments moments = FeatureMoments(x, weights / weights.sum());
    centers = Vector::Zero(x.features());
    // The prior is on the same scale as a plain fit's penalty.
    Vector units = Vector::Ones(x.features());
    for (const auto& block : x.dense()) {
      for (Index j = block.first; j < block.first + static_cast<Index>(block.width); ++j) {
        centers[j] = moments.means[j];
        if (moments.deviations[j] == 0) continue;
        scales_[j] = UnitScale(moments.deviations[j]);
        if (block.standardized) units[j] = moments.deviations[j];
      }
    }
    x_ = x.Scaled(centers, scales_);
    const double spread = moments.deviations.cwiseQuotient(units).stableNorm();
    shapes_ = (units.cwiseProduct(scales_) * (spread > 0 ? spread : 1)).cwiseAbs2().cwiseInverse();
  }

  LaneArray Expand(const ConstBlock& coordinates) const override {
    const Matrix scores = x_.Multiply(coordinates);
    LaneArray rows(scores.rows());
    for (Index i = 0; i < scores.rows(); ++i) {
      for (Index lane = 0; lane < kLanes; ++lane) {
        rows[i][lane] = static_cast<float>(scores(i, lane));
      }
    }
    return rows;
  }

  void AddScores(const LaneArray& rows, size_t begin, size_t end, Lanes* scores) const override {
    for (size_t row = begin; row < end; ++row) scores[row] += rows[row];
  }

  Matrix Gather(const LaneArray& rows, bool squared) const override {
    Matrix values(x_.rows(), kLanes);
    for (Index i = 0; i < values.rows(); ++i) {
      for (Index lane = 0; lane < kLanes; ++lane) values(i, lane) = rows[i][lane];
    }
    return x_.MultiplyTransposed(values, squared);
  }

  bool has_gram() const override { return solved_directly_; }

  Matrix Gram(const LaneArray& curvatures) const override {
    return linserve::Gram(x_, Vector::NullaryExpr(x_.rows(), [&](Index row) -> double {
                            return curvatures[row][0];
                          }));
  }

  Matrix FeatureCoefficients(const ConstBlock& coordinates) const override {
    return scales_.asDiagonal() * coordinates;
  }

 private:
  DesignMatrix x_;
  Vector scales_;
  bool solved_directly_;
};

class InterceptTerm final : public SmoothTerm {
 public:
  InterceptTerm() { shapes_ = Matrix::Ones(1, 1); }

  LaneArray Expand(const ConstBlock& coordinates) const override {
    LaneArray value(1);
    for (Index lane = 0; lane < kLanes; ++lane) {
      value[0][lane] = static_cast<float>(coordinates(0, lane));
    }
    return value;
  }

  void AddScores(const LaneArray& value, size_t begin, size_t end, Lanes* scores) const override {
    for (size_t row = begin; row < end; ++row) scores[row] += value[0];
  }

  Matrix Gather(const LaneArray& rows, bool /*squared*/) const override {
    Eigen::Array4d sums = Eigen::Array4d::Zero();
    for (const Lanes& row : rows) sums += Eigen::Array4d(row[0], row[1], row[2], row[3]);
    return sums.matrix().transpose();
  }

  Matrix FeatureCoefficients(const ConstBlock& coordinates) const override { return coordinates; }
};

}  // namespace

std::unique_ptr<SmoothTerm> MakeLinearTerm(const DesignMatrix& x, const Vector& weights,
                                           bool solved_directly, Vector& centers) {
  return std::make_unique<LinearTerm>(x, weights, solved_directly, centers);
}

std::unique_ptr<SmoothTerm> MakeIntercept() { return std::make_unique<InterceptTerm>(); }

}  // namespace linserve::gam
