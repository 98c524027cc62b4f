#include "core/smooth/working_rows.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "core/linalg/parallel.h"

namespace linserve::gam {
namespace {

constexpr size_t kRowsInRun = 4096;

// The sum of what `part` gives for each run of rows, whatever the number of threads.
template <typename Part>
Eigen::Array3d SumOverRuns(size_t rows, const Watch& watch, const Part& part) {
  std::vector<Eigen::Array3d> sums((rows + kRowsInRun - 1) / kRowsInRun, Eigen::Array3d::Zero());
  ParallelFor(sums.size(), watch, [&](size_t run) {
    sums[run] = part(run * kRowsInRun, std::min(rows, (run + 1) * kRowsInRun));
  });
  Eigen::Array3d total = Eigen::Array3d::Zero();
  for (const Eigen::Array3d& sum : sums) total += sum;
  return total;
}

}  // namespace

WorkingRows::WorkingRows(const Family& family, Responses responses, Index outputs,
                         const Watch& watch)
    : family_(family),
      watch_(watch),
      responses_(std::move(responses)),
      curvatures_(outputs, LaneArray(count())),
      signs_(count() * outputs) {
  // The dispersion absorbs the weights' unit, so that weights in thousands do not count as
  // thousands of rows.
  Vector& weights = responses_.weights;
  weights /= weights.sum();
  origin_ = family.FitConstant(responses_, outputs).intercepts;
  dispersion_ = weights.squaredNorm();
  std::mt19937_64 random(0);
  for (uint8_t& sign : signs_) sign = static_cast<uint8_t>(random());
  if (!family.regresses) return;

  const OutputRows zeros(outputs, LaneArray(count()));
  const Eigen::Array3d sums = SumOverRuns(count(), watch_, [&](size_t begin, size_t end) {
    Matrix gradient(end - begin, outputs);
    Matrix curvature(end - begin, outputs);
    Evaluate(zeros, begin, gradient, curvature);
    return Eigen::Array3d(gradient.squaredNorm(), curvature.sum(), 0);
  });
  if (sums[0] > 0 && sums[1] > 0) {
    if (!family.linked()) unit_ = std::sqrt(sums[0] / dispersion_) / sums[1];
    dispersion_ = sums[0] / sums[1];
  }
}

double WorkingRows::Evaluate(const OutputRows& scores, size_t first, Matrix& gradient,
                             Matrix& curvature) const {
  for (Index k = 0; k < outputs(); ++k) {
    for (Index i = 0; i < gradient.rows(); ++i) {
      gradient(i, k) = origin_[k] + unit_ * scores[k][first + i][0];
    }
  }
  responses_.AddOffsets(static_cast<Index>(first), gradient);
  return family_.loss().Evaluate(responses_.targets.data() + first,
                                 responses_.weights.data() + first, gradient, curvature);
}

double WorkingRows::Loss(const OutputRows& scores) const {
  return SumOverRuns(count(), watch_, [&](size_t begin, size_t end) {
    Matrix gradient(end - begin, outputs());
    Matrix curvature(end - begin, outputs());
    return Eigen::Array3d(Evaluate(scores, begin, gradient, curvature) / dispersion_, 0, 0);
  })[0];
}

void WorkingRows::LinearizeRow(size_t row, const double* gradient, const double* curvature,
                               Index stride, OutputRows& scores) {
  const double weight = responses_.weights[static_cast<Index>(row)];
  const bool coupled = outputs() > 1;
  Lanes common = {};
  for (Index k = 0; k < outputs(); ++k) {
    const auto g = static_cast<float>(gradient[k * stride] * unit_ / dispersion_);
    const auto c = static_cast<float>(curvature[k * stride] * unit_ * unit_ / dispersion_);
    const float p = coupled ? static_cast<float>(curvature[k * stride] / weight) : 0;
    curvatures_[k][row] = Lanes{std::max(c - c * p, 0.0F), g * g, c, p};
    const uint8_t bits = signs_[row * outputs() + k];
    const auto sign = [&](int lane) { return static_cast<float>((bits >> lane & 1) * 2 - 1); };
    Lanes& own = scores[k][row];
    own = Lanes{0, sign(1), sign(2), sign(3)} * std::sqrt(c) - own * c;
    common += own;
    own[0] = -g;
  }
  common[0] = 0;
  for (Index k = 0; coupled && k < outputs(); ++k)
    scores[k][row] -= common * curvatures_[k][row][3];
}

void WorkingRows::Linearize(OutputRows& scores) {
  const Eigen::Array3d sums = SumOverRuns(count(), watch_, [&](size_t begin, size_t end) {
    Matrix gradient(end - begin, outputs());
    Matrix curvature(end - begin, outputs());
    Evaluate(scores, begin, gradient, curvature);
    Eigen::Array3d own = Eigen::Array3d::Zero();
    for (size_t row = begin; row < end; ++row) {
      if (row % 512 == 511 && watch_.Cancelled()) break;
      LinearizeRow(row, gradient.data() + (row - begin), curvature.data() + (row - begin),
                   gradient.rows(), scores);
      for (Index k = 0; k < outputs(); ++k) {
        const Lanes squares = scores[k][row] * scores[k][row];
        own += Eigen::Array3d(curvatures_[k][row][0], squares[0],
                              (squares[1] + squares[2] + squares[3]) / 3);
      }
    }
    return own;
  });
  if (!(sums[0] > 0)) return;
  unexplained_ = sums[1] / sums[0];
  simulated_unexplained_ = std::clamp(sums[2] / sums[0], 0.02, 1.0);
}

void WorkingRows::MultiplyByHessian(OutputRows& scores) const {
  for (size_t row = 0; row < count(); ++row) {
    if (row % 512 == 0 && watch_.Cancelled()) return;
    Lanes mean = {};
    for (size_t k = 0; k < scores.size(); ++k) mean += scores[k][row] * curvatures_[k][row][3];
    for (size_t k = 0; k < scores.size(); ++k) {
      scores[k][row] = (scores[k][row] - mean) * curvatures_[k][row][2];
    }
  }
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

void WorkingRows::UpdateDispersion() {
  if (family_.regresses) SetNoiseShare(noise_share_ * unexplained_ / simulated_unexplained_);
}

void WorkingRows::SetNoiseShare(double share) {
  // Scores in floats cannot resolve noise below a thousandth of the target's spread.
  share = std::max(share, 1e-6);
  dispersion_ *= share / std::exchange(noise_share_, share);
}

}  // namespace linserve::gam
