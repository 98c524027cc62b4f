#include "core/design/row_errors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/linalg/parallel.h"
#include "core/loss/loss.h"

namespace linserve {
namespace {

// Scores one row at a time, on one thread.
class RowScorer {
 public:
  RowScorer(ErrorKind kind, const Job& job, const Link& link)
      : kind_(kind), job_(job), link_(link), by_class_(link.classes) {}

  double operator()(uint32_t row, std::span<double> scores) {
    if (kind_ == ErrorKind::kSquared) return SquaredError(row, scores);
    const auto label = static_cast<size_t>(job_.data.targets[row]);
    if (kind_ == ErrorKind::kTrainingLoss) return TrainingLoss(label, scores);
    if (kind_ == ErrorKind::kZeroOne) return BestClass(scores) == label ? 0 : 1;
    link_.LogProbabilities(scores, by_class_);
    return -by_class_[label];
  }

 private:
  double SquaredError(uint32_t row, std::span<const double> scores) const {
    double sum = 0;
    for (size_t k = 0; k < scores.size(); ++k) {
      const double error =
          scores[k] - job_.data.targets[row * scores.size() + k] * job_.target_scale;
      sum += error * error;
    }
    return sum / static_cast<double>(scores.size());
  }

  double TrainingLoss(size_t label, std::span<double> scores) const {
    const Loss& loss = TraitsOf(job_.spec().loss.kind).loss();
    const double weight = 1;
    double unused = 0;
    double sum = 0;
    for (size_t k = 0; k < scores.size(); ++k) {
      const double sign = SignOfClass(link_, label, k);
      Eigen::Map<Matrix> score(&scores[k], 1, 1);
      Eigen::Map<Matrix> curvature(&unused, 1, 1);
      sum += loss.Evaluate(&sign, &weight, score, curvature);
    }
    return sum;
  }

  size_t BestClass(std::span<double> scores) const {
    for (size_t k = 0; k < scores.size() && job_.spec().loss.calibrate; ++k) {
      scores[k] = link_.sigmoids[k].slope * scores[k] + link_.sigmoids[k].shift;
    }
    if (scores.size() == 1) return scores[0] >= 0 ? link_.positive : 1 - link_.positive;
    return std::ranges::max_element(scores) - scores.begin();
  }

  ErrorKind kind_;
  const Job& job_;
  const Link& link_;
  std::vector<double> by_class_;
};

}  // namespace

ErrorKind ValidationErrorKind(const Job& job) {
  if (!job.classifies()) return ErrorKind::kSquared;
  if (job.has_probabilities() || job.spec().loss.calibrate) return ErrorKind::kLogLoss;
  return job.spec().loss.kind == LossKind::kPerceptron ? ErrorKind::kZeroOne
                                                       : ErrorKind::kTrainingLoss;
}

const char* NameOf(ErrorKind kind) {
  static constexpr std::array kNames = {"mse", "log_loss", "mean_loss", "zero_one_error"};
  return kNames.at(static_cast<size_t>(kind));
}

Eigen::Array4d ErrorSums(ErrorKind kind, const Job& job, const Link& link,
                         std::span<const uint32_t> rows, const Matrix& scores,
                         const std::vector<double>& weights, double unit) {
  const auto sum_rows = [&](size_t begin, size_t end) {
    RowScorer error_of(kind, job, link);
    Vector row_scores(scores.cols());
    Eigen::Array4d sums = Eigen::Array4d::Zero();
    for (size_t i = begin; i < end; ++i) {
      row_scores = scores.row(static_cast<Index>(i));
      const double error = error_of(rows[i], std::span(row_scores.data(), row_scores.size()));
      const double weight = weights[rows[i]] * unit;
      sums += weight * Eigen::Array4d(1, weight, error, error * error);
    }
    return sums;
  };
  return ParallelSum<Eigen::Array4d>(
      0, rows.size(), PartCount(100.0 * scores.size(), 0), sum_rows,
      [](Eigen::Array4d& left, const Eigen::Array4d& right) { left += right; });
}

MeanError MeanOf(Eigen::Array4d sums) {
  const double total = sums[0];
  sums /= total;
  return {sums[2], std::sqrt(std::max(0.0, sums[3] - sums[2] * sums[2]) * sums[1] / total)};
}

MeanError MeanErrorOf(ErrorKind kind, const Job& job, const Link& link,
                      std::span<const uint32_t> rows, const Matrix& scores,
                      const std::vector<double>& weights) {
  // Weights relative to the first, whose squares cannot overflow.
  return MeanOf(ErrorSums(kind, job, link, rows, scores, weights, 1 / weights[rows.front()]));
}

}  // namespace linserve
