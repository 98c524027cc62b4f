#include "core/revise/rebalance.h"

#include <cmath>

#include "core/model/scoring.h"
#include "core/revise/drop_terms.h"

namespace linserve {

RebalancingRows::RebalancingRows(const Table& table, const Responses& responses,
                                 std::span<const uint32_t> active, const Watch& watch)
    : table_(table), active_(active), responses_(responses.Rows(active)), watch_(watch) {
  responses_.weights /= responses_.weights.sum();
}

double RebalancingRows::Bytes(const Model& model, size_t rows) {
  constexpr size_t kRun = 4096;
  const auto outputs = static_cast<double>(model.output_count());
  return sizeof(double) * static_cast<double>(rows) * (5 * outputs + 4) +
         (16 * static_cast<double>(model.features.RowEntries()) + 24 * outputs) *
             static_cast<double>(std::min(rows, kRun));
}

absl::StatusOr<Matrix> RebalancingRows::Scores(const Model& model, Warnings& warnings) const {
  constexpr size_t kRun = 4096;
  Matrix scores(active_.size(), model.output_count());
  auto next = active_.begin();
  for (size_t first = 0; first < table_.rows(); first += kRun) {
    RETURN_IF_ERROR(StillWanted(&watch_));
    const auto take = [&](const ScoredRows& run) {
      const Eigen::Map<const Coefficients> own(run.scores.data(), static_cast<Index>(run.count),
                                               scores.cols());
      for (const size_t start = first + run.first;
           next != active_.end() && *next < start + run.count; ++next)
        scores.row(next - active_.begin()) = own.row(static_cast<Index>(*next - start));
    };
    RETURN_IF_ERROR(ScoreTable(model, table_.Slice(first, std::min(kRun, table_.rows() - first)),
                               warnings, take, 0, UnseenLevels::kWarn));
  }
  return scores;
}

Matrix RebalancingRows::TotalsAndSlopes(const Model& model, const Matrix& scores) const {
  const Family family(model.spec.loss);
  const Link link = LinkOf(model.spec, model.classes, model.calibration);
  Matrix sums = Matrix::Zero(scores.cols(), 2);
  Vector own(scores.cols());
  std::vector<double> logs(model.classes.size());
  for (Index row = 0; row < scores.rows(); ++row) {
    own = scores.row(row).array() + (responses_.has_offsets() ? responses_.offsets[row] : 0);
    if (model.HasProbabilities()) link.LogProbabilities(Span(own), logs);
    for (Index k = 0; k < own.size(); ++k) {
      double value = own[k];
      double slope = 1;
      if (model.HasProbabilities()) {
        value = std::exp(logs[own.size() == 1 ? link.positive : k]);
        slope = value * (1 - value) * (link.softmax ? 1 : link.sigmoids[k].slope);
      } else if (family.linked() || family.log_target()) {
        constexpr double kStep = 1e-5;
        value = family.ValueOf(own[k]);
        slope = (value - family.ValueOf(own[k] - kStep)) / kStep;
      }
      sums.row(k) += responses_.weights[row] * Eigen::RowVector2d(value, slope);
    }
  }
  return sums;
}

Vector RebalancingRows::Totals(const Model& model, const Matrix& scores) const {
  return TotalsAndSlopes(model, scores).col(0);
}

// Newton's method, for each output by itself.
absl::Status RebalancingRows::Rebalance(const Vector& totals, Model& model, Matrix& scores) const {
  constexpr int kMaxSteps = 200;
  const Family family(model.spec.loss);
  const bool curved = model.HasProbabilities() || family.linked() || family.log_target();
  // What one class gains the others lose, so full steps would overshoot.
  const double share = model.HasProbabilities() && scores.cols() > 1 ? 0.5 : 1;
  Eigen::ArrayXd longest = Eigen::ArrayXd::Constant(scores.cols(), curved ? 2 : HUGE_VAL);
  Eigen::ArrayXd last = Eigen::ArrayXd::Zero(scores.cols());
  for (int step = 0; step < (curved ? kMaxSteps : 1); ++step) {
    RETURN_IF_ERROR(StillWanted(&watch_));
    const Matrix now = TotalsAndSlopes(model, scores);
    const Eigen::ArrayXd gaps = totals - now.col(0);
    if ((gaps.abs() <= 1e-12 * totals.array().abs()).all()) break;
    // Steps that turn round get shorter, so that they cannot swing for ever.
    longest = (gaps * last < 0).select(longest / 2, longest);
    last = gaps;
    const Vector shifts =
        (gaps == 0).select(0, (share * gaps / now.col(1).array()).min(longest).max(-longest));
    scores.rowwise() += shifts.transpose();
    Eigen::Map<Vector>(model.centered_intercepts.data(), shifts.size()) += shifts;
  }
  UpdateIntercepts(model);
  model.memo = {};
  return absl::OkStatus();
}

absl::StatusOr<std::pair<std::string, double>> RebalancingRows::ErrorOf(
    const Model& model, const Matrix& scores) const {
  ASSIGN_OR_RETURN(const Readout readout, ReadoutOf(model));
  const ErrorKind kind = readout.validation_error();
  const Matrix errors = readout.Errors(
      kind, scores, model.is_classifier() ? responses_ : readout.family().ForLoss(responses_));
  return std::pair(std::string(NameOf(kind)), responses_.weights.dot(errors.rowwise().mean()));
}

}  // namespace linserve
