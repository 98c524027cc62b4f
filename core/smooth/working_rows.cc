#include "core/smooth/working_rows.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "core/linalg/parallel.h"

namespace linserve::gam {
namespace {

// A run has no more scores than this, so that they stay in cache however many the outputs are.
constexpr size_t kScoresInRun = 4096;

// The sum of what `part` gives for each run of rows, whatever the number of threads.
template <typename Part>
Eigen::Array3d SumOverRuns(const RowLoss& loss, const Watch& watch, const Part& part) {
  const size_t rows = loss.rows();
  const size_t length = std::max<size_t>(kScoresInRun / loss.outputs(), 64);
  std::vector<Eigen::Array3d> sums((rows + length - 1) / length, Eigen::Array3d::Zero());
  ParallelFor(sums.size(), watch, [&](size_t run) {
    sums[run] = part(run * length, std::min(rows, (run + 1) * length));
  });
  Eigen::Array3d total = Eigen::Array3d::Zero();
  for (const Eigen::Array3d& sum : sums) total += sum;
  return total;
}

}  // namespace

WorkingRows::WorkingRows(RowLoss loss, const Watch& watch)
    : loss_(std::move(loss)),
      watch_(watch),
      curvatures_(outputs(), LaneArray(count())),
      signs_(count() * outputs()) {
  std::mt19937_64 random(0);
  for (uint8_t& sign : signs_) sign = static_cast<uint8_t>(random());
}

double WorkingRows::Evaluate(const OutputRows& scores, size_t first, Matrix& gradient,
                             Matrix& curvature) const {
  for (Index k = 0; k < outputs(); ++k) {
    for (Index i = 0; i < gradient.rows(); ++i) gradient(i, k) = scores[k][first + i][0];
  }
  return loss_.Evaluate(static_cast<Index>(first), gradient, curvature);
}

double WorkingRows::Loss(const OutputRows& scores) const {
  return SumOverRuns(loss_, watch_, [&](size_t begin, size_t end) {
    Matrix gradient(end - begin, outputs());
    Matrix curvature(end - begin, outputs());
    return Eigen::Array3d(Evaluate(scores, begin, gradient, curvature), 0, 0);
  })[0];
}

Eigen::Array3d WorkingRows::LinearizeRun(size_t first, const Matrix& gradient,
                                         const Matrix& curvature, OutputRows& scores) {
  LaneArray common(gradient.rows());
  for (Index k = 0; k < outputs(); ++k) {
    for (Index i = 0; i < gradient.rows(); ++i) {
      const Index row = static_cast<Index>(first) + i;
      const auto g = static_cast<float>(gradient(i, k));
      const auto c = static_cast<float>(curvature(i, k));
      const auto p = static_cast<float>(curvature(i, k) * loss_.Coupling(row));
      curvatures_[k][row] =
          Lanes{std::max(c - c * p, 0.0F), g * g / static_cast<float>(loss_.CountOf(row)), c, p};
      const uint8_t bits = signs_[k * count() + row];
      const auto sign = [&](int lane) { return static_cast<float>((bits >> lane & 1) * 2 - 1); };
      Lanes& own = scores[k][row];
      own = (Lanes{0, sign(1), sign(2), sign(3)} * std::sqrt(c) - own * c) * Lanes{0, 1, 1, 1};
      common[i] += own;
      own[0] = -g;
    }
  }
  Eigen::Array3d sums = Eigen::Array3d::Zero();
  for (Index k = 0; k < outputs(); ++k) {
    for (size_t i = 0; i < common.size(); ++i) {
      const Lanes& known = curvatures_[k][first + i];
      const Lanes own = scores[k][first + i] -= common[i] * known[3];
      sums += Eigen::Array3d(known[0], known[1],
                             (own[1] * own[1] + own[2] * own[2] + own[3] * own[3]) / 3);
    }
  }
  return sums;
}

void WorkingRows::Linearize(OutputRows& scores) {
  const Eigen::Array3d sums = SumOverRuns(loss_, watch_, [&](size_t begin, size_t end) {
    Matrix gradient(end - begin, outputs());
    Matrix curvature(end - begin, outputs());
    Evaluate(scores, begin, gradient, curvature);
    return LinearizeRun(begin, gradient, curvature, scores);
  });
  if (!(sums[0] > 0)) return;
  unexplained_ = sums[1] / sums[0];
  simulated_unexplained_ = std::clamp(sums[2] / sums[0], 0.02, 1.0);
}

void WorkingRows::MultiplyByHessian(OutputRows& scores) const {
  SumOverRuns(loss_, watch_, [&](size_t begin, size_t end) {
    LaneArray means(end - begin);
    for (size_t k = 0; loss_.family().softmax() && k < scores.size(); ++k) {
      for (size_t row = begin; row < end; ++row)
        means[row - begin] += scores[k][row] * curvatures_[k][row][3];
    }
    for (size_t k = 0; k < scores.size(); ++k) {
      for (size_t row = begin; row < end; ++row)
        scores[k][row] = (scores[k][row] - means[row - begin]) * curvatures_[k][row][2];
    }
    return Eigen::Array3d::Zero().eval();
  });
}

OutputRows WorkingRows::DrawNoise(std::mt19937_64& random) const {
  OutputRows noise(outputs(), LaneArray(count()));
  for (size_t row = 0; row < count(); ++row) {
    if (row % 512 == 0 && watch_.Cancelled()) break;
    Lanes common = {};
    for (size_t k = 0; k < noise.size(); ++k) {
      const uint64_t bits = random();
      const auto sign = [&](int lane) { return (bits >> lane & 1) == 0 ? 1.0F : -1.0F; };
      noise[k][row] = Lanes{sign(0), sign(1), sign(2), sign(3)} * std::sqrt(curvatures_[k][row][2]);
      common += noise[k][row];
    }
    for (size_t k = 0; k < noise.size(); ++k) noise[k][row] -= common * curvatures_[k][row][3];
  }
  return noise;
}

void WorkingRows::UpdateNoise(OutputRows scores) {
  if (!loss_.family().regresses) return;
  RowLoss::Noise noise = loss_.noise();
  if (!loss_.family().smooth()) {
    noise.corner = loss_.CornerFor(
        Vector::NullaryExpr(loss_.rows(), [&](Index row) -> double { return scores[0][row][0]; }));
    loss_.SetNoise(noise);
  }
  Linearize(scores);
  noise.share *= unexplained_ / simulated_unexplained_;
  loss_.SetNoise(noise);
}

}  // namespace linserve::gam
