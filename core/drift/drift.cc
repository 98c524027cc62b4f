#include "core/drift/drift.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include <absl/time/time.h>

#include "core/drift/counter.h"
#include "core/model/distributions.h"

// Fixed cut-offs raise false alarms on few rows, and tests alone raise them on many. So a column
// has drifted only if its change is significant and also large.

namespace linserve {
namespace {

constexpr double kSignificance = 0.01;  // over all columns together
// The usual cut-off in credit scoring.
constexpr double kLargePsi = 0.1;
// In the score's deviations. A normal column that moves by this much has about that PSI.
constexpr double kLargeShift = 0.3;
// Of the rows that are missing, or out of range or unseen.
constexpr double kLargeShare = 0.05;
// A handful of rows usually come from one caller, and are alike for that reason.
constexpr double kFewestRows = 30;

// The shares of the same bins in training and in the new rows, and the sizes of both samples.
struct Histograms {
  std::vector<double> before;
  std::vector<double> after;
  double rows_before = 0;
  double rows_after = 0;

  // The population stability index. An empty bin counts as half a row.
  double Psi() const {
    double psi = 0;
    for (size_t b = 0; b < before.size() && rows_after > 0; ++b) {
      const double p = before[b] > 0 ? before[b] : std::min(after[b], 0.5 / rows_before);
      const double q = after[b] > 0 ? after[b] : std::min(before[b], 0.5 / rows_after);
      if (p != q) psi += (q - p) * std::log(q / p);
    }
    return psi;
  }

  // The likelihood-ratio test that both have one distribution, with Williams' correction for equal
  // bins. It agrees with the chi-squared law of PSI on many rows, and holds up in rare bins too.
  double PValue() const {
    double statistic = 0;
    double bins = 0;
    for (size_t b = 0; b < before.size(); ++b) {
      const double pooled =
          (rows_before * before[b] + rows_after * after[b]) / (rows_before + rows_after);
      if (before[b] > 0) statistic += 2 * rows_before * before[b] * std::log(before[b] / pooled);
      if (after[b] > 0) statistic += 2 * rows_after * after[b] * std::log(after[b] / pooled);
      if (pooled > 0) ++bins;
    }
    if (bins < 2 || !(statistic > 0)) return 1;
    statistic /= 1 + (bins + 1) / 6 * (1 / rows_before + 1 / rows_after);
    return FTestPValue(statistic / (bins - 1), bins - 1, std::numeric_limits<double>::infinity());
  }
};

std::string EdgeText(double edge, const InputColumn& input) {
  if (input.type != ColumnType::kTimestamp) return fmt::format("{:.6g}", edge);
  const absl::Time time = absl::UnixEpoch() + absl::Hours(24) * edge;
  if (!input.zone) return absl::FormatTime("%Y-%m-%d %H:%M", time, absl::UTCTimeZone());
  return absl::FormatTime("%Y-%m-%d %H:%M%Ez", time,
                          absl::FixedTimeZone(input.zone->OffsetAt(absl::ToUnixMicros(time))));
}

std::string BinLabel(const ColumnBaseline& column, const InputColumn& input, size_t bin) {
  if (bin + 1 == column.counts.size()) return "(missing)";
  if (input.type == ColumnType::kCategory) {
    if (bin < column.levels.size()) return column.levels[bin];
    if (column.rest_bins == 1) return "(other)";
    return fmt::format("(other, group {})", bin - column.levels.size() + 1);
  }
  const std::vector<double>& edges = column.edges;
  if (edges.empty()) return "(any)";
  if (bin == 0) return "< " + EdgeText(edges[0], input);
  if (bin == edges.size()) return ">= " + EdgeText(edges.back(), input);
  return fmt::format("[{}, {})", EdgeText(edges[bin - 1], input), EdgeText(edges[bin], input));
}

class DriftFinder {
 public:
  DriftFinder(const Model& model, const DriftCounts& counts)
      : model_(model),
        baseline_(*model.drift_baseline),
        layout_(DriftLayout::Of(model)),
        sums_(counts.sums),
        weight_(sums_.size() == layout_.size ? sums_[DriftLayout::kWeight] : 0),
        // Kish's effective size.
        rows_(weight_ > 0 ? weight_ * (weight_ / sums_[DriftLayout::kSquaredWeight]) : 0) {}

  double effective_rows() const { return rows_; }
  double Mean(size_t sum) const { return weight_ > 0 ? sums_[sum] / weight_ : 0; }

  double Shift(size_t output, size_t column) const {
    const size_t at = output * model_.schema.size() + column;
    return weight_ > 0 ? Mean(layout_.contributions + at) - baseline_.contributions[at] : 0;
  }

  // The size of that shift in the score's deviations. A constant score has none to measure by.
  double RelativeShift(size_t output, size_t column) const {
    const double deviation = baseline_.score_deviations[output];
    return deviation > 0 ? std::abs(Shift(output, column)) / deviation : 0;
  }

  Histograms HistogramsOf(const ColumnBaseline& column, size_t first) const {
    Histograms both{.rows_before = static_cast<double>(baseline_.rows), .rows_after = rows_};
    for (size_t b = 0; b < column.counts.size(); ++b) {
      both.before.push_back(column.counts[b] / both.rows_before);
      both.after.push_back(Mean(first + b));
    }
    return both;
  }

  // Leaves out the bins that no row of either side is in.
  std::vector<DriftBin> Bins(const ColumnBaseline& column, const InputColumn& input, size_t first,
                             std::span<const std::string> labels = {}) const {
    const Histograms both = HistogramsOf(column, first);
    std::vector<DriftBin> bins;
    for (size_t b = 0; b < column.counts.size(); ++b) {
      if (both.before[b] == 0 && both.after[b] == 0) continue;
      bins.push_back({.label = b < labels.size() ? labels[b] : BinLabel(column, input, b),
                      .baseline_share = both.before[b],
                      .share = both.after[b]});
    }
    return bins;
  }

  ColumnDrift Judge(size_t c, size_t output) const {
    const ColumnBaseline& column = baseline_.columns[c];
    const ColumnType type = model_.schema[c].type;
    const Histograms both = HistogramsOf(column, layout_.inputs[c].first);
    const double novel = Mean(layout_.inputs[c].first + column.counts.size());
    const double usual = column.usual_novel / both.rows_before;
    ColumnDrift drift{.column = c,
                      .psi = both.Psi(),
                      .score_shift = Shift(output, c),
                      .out_of_range = type == ColumnType::kCategory ? 0 : novel,
                      .missing = both.after.back(),
                      .baseline_missing = both.before.back(),
                      .unseen = type == ColumnType::kCategory ? novel : 0};
    if (rows_ == 0) return drift;

    // The least of the column's tests, with Bonferroni's correction for their number.
    const Histograms novelty{{usual, 1 - usual}, {novel, 1 - novel}, both.rows_before, rows_};
    const std::array tests = {both.PValue(), novel > usual ? novelty.PValue() : 1, MeanPValue(c)};
    drift.p_value = std::min(1.0, std::ranges::min(tests) * (column.deviations.empty() ? 2 : 3));

    bool large = std::abs(drift.missing - drift.baseline_missing) >= kLargeShare;
    for (size_t k = 0; k < model_.output_count(); ++k) {
      large = large || RelativeShift(k, c) >= kLargeShift;
    }
    // New times are always later than training's, which matters only where it moves the score.
    if (type != ColumnType::kTimestamp) {
      large = large || drift.psi >= kLargePsi || novel - usual >= kLargeShare;
    }
    drift.drifted = rows_ >= kFewestRows && large &&
                    drift.p_value < kSignificance / static_cast<double>(model_.schema.size());
    return drift;
  }

 private:
  // A length says little about a text or a vector, so its mean contributions are tested too.
  double MeanPValue(size_t c) const {
    const std::vector<double>& deviations = baseline_.columns[c].deviations;
    const double scale = std::sqrt(1 / rows_ + 1 / static_cast<double>(baseline_.rows));
    double largest = 0;
    for (size_t k = 0; k < deviations.size(); ++k) {
      if (deviations[k] > 0) {
        largest = std::max(largest, std::abs(Shift(k, c)) / deviations[k] / scale);
      }
    }
    if (largest == 0) return 1;
    // Student's tails allow for the skew that few rows leave in a mean.
    const double freedom = std::max(1.0, std::min(rows_, static_cast<double>(baseline_.rows)) / 4);
    return TwoSidedPValue(std::min(largest, 1e100), freedom) *
           static_cast<double>(deviations.size());
  }

  const Model& model_;
  const DriftBaseline& baseline_;
  const DriftLayout& layout_;
  const std::vector<double>& sums_;
  const double weight_;
  const double rows_;
};

}  // namespace

Drift DriftOf(const Model& model, const DriftCounts& counts, size_t detailed) {
  const DriftBaseline& baseline = *model.drift_baseline;
  const DriftFinder finder(model, counts);
  const size_t outputs = model.output_count();
  Drift drift{.rows = counts.rows,
              .effective_rows = finder.effective_rows(),
              .uncounted_rows = counts.uncounted_rows,
              .too_few_rows = finder.effective_rows() < kFewestRows,
              .score_shifts = std::vector<double>(outputs)};
  std::vector<double> movements(outputs);
  for (size_t k = 0; k < outputs; ++k) {
    for (size_t c = 0; c < model.schema.size(); ++c) {
      drift.score_shifts[k] += finder.Shift(k, c);
      movements[k] += finder.RelativeShift(k, c);
    }
  }
  drift.output = std::ranges::max_element(movements) - movements.begin();
  for (size_t c = 0; c < model.schema.size(); ++c) {
    drift.columns.push_back(finder.Judge(c, drift.output));
    if (drift.columns.back().drifted) ++drift.drifted_columns;
  }
  std::ranges::stable_sort(drift.columns, {},
                           [](const ColumnDrift& column) { return -std::abs(column.score_shift); });
  for (ColumnDrift& column :
       std::span(drift.columns).first(std::min(detailed, drift.columns.size()))) {
    const size_t c = column.column;
    column.bins =
        finder.Bins(baseline.columns[c], model.schema[c], DriftLayout::Of(model).inputs[c].first);
    for (size_t k = 0; outputs > 1 && k < outputs; ++k) {
      column.score_shifts.push_back(finder.Shift(k, c));
    }
  }
  drift.prediction_bins = finder.Bins(baseline.prediction, {.type = ColumnType::kNumber},
                                      DriftLayout::kPrediction, model.classes);
  drift.prediction_psi = finder.HistogramsOf(baseline.prediction, DriftLayout::kPrediction).Psi();
  if (baseline.confidence && drift.effective_rows > 0) {
    drift.expected_accuracy = finder.Mean(DriftLayout::kConfidence);
  }
  return drift;
}

}  // namespace linserve
