#include "core/model/readout.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace linserve {
namespace {

std::vector<double> Exponentials(std::span<const double> logs) {
  std::vector<double> values(logs.size());
  std::ranges::transform(logs, values.begin(), [](double x) { return std::exp(x); });
  return values;
}

// rows x classes. Where two classes have one score, the negative class has its opposite.
std::vector<double> ClassScores(const Link& link, std::span<const double> scores) {
  if (link.outputs() > 1) return {scores.begin(), scores.end()};
  std::vector<double> both(2 * scores.size());
  for (size_t row = 0; row < scores.size(); ++row) {
    both[2 * row + link.positive] = scores[row];
    both[2 * row + 1 - link.positive] = -scores[row];
  }
  return both;
}

}  // namespace

const char* NameOf(ErrorKind kind) {
  static constexpr std::array kNames = {"mse", "log_loss", "mean_loss", "zero_one_error",
                                        "deviance"};
  return kNames.at(static_cast<size_t>(kind));
}

Readout::Readout(const Spec& spec, std::span<const std::string> classes,
                 const std::vector<Calibration>& calibration, DecisionRule rule)
    : family_(spec.loss),
      link_(LinkOf(spec, classes, calibration)),
      rule_(std::move(rule)),
      calibrated_(!calibration.empty()),
      wants_calibration_(spec.loss.calibrate) {}

ErrorKind Readout::validation_error() const {
  if (!classifies()) {
    if (!family_.likelihood) return ErrorKind::kTrainingLoss;
    if (family_.linked_squares()) return ErrorKind::kSquared;
    return family_.linked() || family_.log_target() ? ErrorKind::kDeviance : ErrorKind::kSquared;
  }
  if (wants_calibration_ || family_.probability_slope > 0) return ErrorKind::kLogLoss;
  return family_.shape == LossShape::kPerceptron ? ErrorKind::kZeroOne : ErrorKind::kTrainingLoss;
}

int32_t Readout::Label(std::span<const double> scores,
                       std::span<const double> log_probabilities) const {
  if (!rule_.empty()) return rule_.Decide(Exponentials(log_probabilities));
  // Scores order the classes as probabilities do, and more finely, unless calibration moved them.
  const std::span<const double> keys = calibrated_ ? log_probabilities : scores;
  if (keys.size() > 1) return static_cast<int32_t>(std::ranges::max_element(keys) - keys.begin());
  if (keys[0] == 0) return 0;
  return static_cast<int32_t>(keys[0] > 0 ? link_.positive : 1 - link_.positive);
}

Classification Readout::Classify(std::span<const double> scores) const {
  const size_t outputs = link_.outputs();
  const size_t rows = scores.size() / outputs;
  const size_t width = calibrated_ || family_.probability_slope > 0 ? link_.classes : 0;
  Classification out{.labels = std::vector<int32_t>(rows),
                     .log_probabilities = std::vector<double>(rows * width)};
  for (size_t row = 0; row < rows; ++row) {
    const std::span<const double> own = scores.subspan(row * outputs, outputs);
    const std::span<double> logs = std::span(out.log_probabilities).subspan(row * width, width);
    if (width > 0) link_.LogProbabilities(own, logs);
    out.labels[row] = Label(own, logs);
  }
  out.probabilities = Exponentials(out.log_probabilities);
  out.rank_keys = calibrated_ ? out.log_probabilities : ClassScores(link_, scores);
  return out;
}

Matrix Readout::Errors(ErrorKind kind, Matrix scores, const Responses& responses) const {
  responses.AddOffsets(0, scores);
  if (classifies()) return ClassErrors(kind, scores, responses);
  // The squared error and the deviance are both twice the loss.
  const double factor = kind == ErrorKind::kTrainingLoss ? 1 : 2;
  if (family_.linked_squares()) {
    const auto value_of = [&](double score) { return family_.ValueOf(score); };
    return factor / 2 * (scores.unaryExpr(value_of) - responses.targets).cwiseAbs2();
  }
  for (Index k = 0; k < scores.cols(); ++k) {
    scores.col(k) =
        factor * family_.loss().RowLosses(responses.targets.col(k).data(), scores.col(k));
  }
  return scores;
}

Vector Readout::ClassErrors(ErrorKind kind, const Matrix& scores,
                            const Responses& responses) const {
  const auto labels = responses.targets.col(0);
  Vector errors = Vector::Zero(scores.rows());
  // With a single fit the cross-entropy is the log loss. The loss finds it faster for one score,
  // and the loop below for softmax.
  const bool as_loss = family_.cross_entropy() && scores.cols() == 1 && !calibrated_;
  if ((kind == ErrorKind::kTrainingLoss && !link_.softmax) ||
      (kind == ErrorKind::kLogLoss && as_loss)) {
    for (Index k = 0; k < scores.cols(); ++k) {
      errors += family_.loss().RowLosses(link_.Signs(labels, k).data(), scores.col(k));
    }
    return errors;
  }
  const bool labelling = kind == ErrorKind::kZeroOne;
  if (labelling && scores.cols() == 1 && !calibrated_ && rule_.empty()) {
    // A score of zero gives the first class.
    const Eigen::ArrayXd second = (link_.positive == 1 ? 1 : -1) * scores.col(0).array();
    return ((second > 0).cast<double>() - labels.array()).abs();
  }
  Vector own(scores.cols());
  std::vector<double> logs(link_.classes);
  for (Index row = 0; row < errors.size(); ++row) {
    own = scores.row(row);
    if (!labelling || calibrated_ || !rule_.empty()) link_.LogProbabilities(Span(own), logs);
    const auto label = static_cast<int32_t>(labels[row]);
    errors[row] = labelling ? static_cast<double>(Label(Span(own), logs) != label) : -logs[label];
  }
  return errors;
}

}  // namespace linserve
