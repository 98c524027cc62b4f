#include "core/diagnose/curve_gain.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/features/feature_state.h"

namespace linserve {
namespace {

constexpr Index kGainBins = 8;

// What one Newton step would take off the loss if each eighth of a column had its own score.
struct BinGain {
  double gain = 0;
  double chance = 0;  // what each bin of each output gains by chance
  double bins = 0;    // those with rows, times the outputs
};

BinGain GainOfBins(const std::vector<double>& values, const Matrix& gradient,
                   const Matrix& curvature, const Vector& counts) {
  std::vector<double> some;
  for (size_t i = 0; i < values.size(); i += values.size() / 64 + 1) {
    if (!std::isnan(values[i])) some.push_back(values[i]);
  }
  if (some.empty()) return {};
  std::ranges::sort(some);
  std::array<double, kGainBins - 1> edges{};
  for (size_t b = 0; b < edges.size(); ++b) edges[b] = some[(b + 1) * some.size() / kGainBins];
  Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(kGainBins, gradient.cols());
  Eigen::ArrayXXd squares = sums;
  Eigen::ArrayXXd curvatures = sums + 1e-300;
  for (Index i = 0; i < gradient.rows(); ++i) {
    const auto bin = std::ranges::count_if(edges, [&](double edge) { return edge <= values[i]; });
    for (Index k = 0; k < gradient.cols(); ++k) {
      sums(bin, k) += gradient(i, k);
      squares(bin, k) += gradient(i, k) * gradient(i, k) / counts[i];
      curvatures(bin, k) += curvature(i, k);
    }
  }
  const auto bins = static_cast<double>(std::max<Index>((squares > 0).count(), 1));
  return {.gain = (sums.square() / curvatures).sum() / 2,
          .chance = (squares / curvatures).sum() / 2 / bins,
          .bins = bins};
}

}  // namespace

CurveGain GainOfCurves(const Job& job, const Design& design, const Solution& fit,
                       size_t most_rows) {
  constexpr size_t kMostColumns = 32;
  const Buffer<uint32_t>& active = design.problem.x.block_rows();
  const Problem& problem = design.problem;
  if (!job.family().smooth() || problem.fits() > 1 || !problem.x.intercept() ||
      active.size() < 200) {
    return {};
  }
  std::vector<const Numbers*> columns;
  for (const FeatureMap& map : design.features.state().maps) {
    const auto* number = std::get_if<NumberMap>(&map);
    if (number == nullptr || number->column >= job.data.schema.size()) continue;
    columns.push_back(&std::get<Numbers>(job.data.inputs.columns()[number->column].cells));
    if (columns.size() == kMostColumns) break;
  }
  if (columns.empty()) return {};
  std::vector<uint32_t> sample(std::min(active.size(), most_rows));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = i * active.size() / sample.size();
  const Responses rows = problem.responses.Rows(sample);
  Matrix gradient = fit.scores(sample, Eigen::all);
  Matrix curvature(gradient.rows(), gradient.cols());
  rows.AddOffsets(0, gradient);
  const double loss =
      job.family().loss().Evaluate(rows.targets.data(), rows.weights.data(), gradient, curvature);
  // Columns may carry the same curve, so each is taken to remove its share of what the others
  // leave.
  double left = 1;
  double excess = 0;
  double variance = 0;
  for (uint32_t& position : sample) position = active[position];
  const Vector counts = job.CountsOf(sample);
  std::vector<double> values(sample.size());
  for (const Numbers* column : columns) {
    for (size_t i = 0; i < sample.size(); ++i) values[i] = column->values[sample[i]];
    const auto [gain, chance, bins] = GainOfBins(values, gradient, curvature, counts);
    // Chance gives four times its mean once in ten thousand columns.
    if (gain > 4 * chance * bins) left *= std::max(1 - (gain - chance * bins) / loss, 0.0);
    // The line and the intercept have taken two of each output's degrees of freedom.
    const double freedom = bins - 2.0 * static_cast<double>(gradient.cols());
    if (freedom <= 0) continue;
    excess += gain / chance - freedom;
    variance += 2 * freedom;
  }
  // An exact fit leaves only rounding, which may well have a pattern.
  const double constant = design.fitter.constant().objectives[0] * rows.weights.sum();
  if (!(loss > 1e-12 * constant)) return {};
  return {.share = 1 - left, .z = variance > 0 ? excess / std::sqrt(variance) : 0};
}

}  // namespace linserve
