#include "core/validate/lambda_path.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <string>

namespace linserve {
namespace {

// Lambdas go through text, so that one prints as 0.001 or 0.00316227766 on every platform.
double Parsed(const std::string& text) {
  double lambda = 0;
  std::from_chars(text.data(), text.data() + text.size(), lambda);
  return lambda;
}

double LambdaAt(int step) {
  const int exponent = static_cast<int>(std::floor(step / 2.0));
  return Parsed(fmt::format("{}e{}", step % 2 == 0 ? "1" : "3.16227766017", exponent));
}

int StepAbove(double lambda) {
  if (!(lambda > 0)) return 0;
  return static_cast<int>(std::ceil(2 * std::log10(std::clamp(lambda, 1e-130, 1e130)) - 1e-9));
}

double ErrorOf(const Trial& trial) {
  const double error = trial.candidate.validation_error;
  return std::isnan(error) ? HUGE_VAL : error;
}

bool FarEnoughDown(const std::vector<Trial>& trials, bool thorough) {
  const auto best = BestTrial(trials);
  const double last = ErrorOf(trials.back());
  if (trials.end() - best > 2) return thorough || last > 1.05 * ErrorOf(*best);
  // The error still falls, but over a whole decade by nothing that matters.
  return thorough && trials.size() > 2 &&
         std::abs(ErrorOf(trials.end()[-3]) - last) <= 1e-4 * ErrorOf(trials.front());
}

// How many steps below the largest variance lies that of the rare levels and words, where together
// they vary enough to matter. The penalty hides a feature until lambda nears its variance.
int RareFeatureSpan(const Coordinates& coordinates, double largest) {
  constexpr double kNegligibleShare = 0.1;
  Vector variances = coordinates.variances;
  for (const Index j : coordinates.numbers) variances[j] = 0;
  std::map<int, double> by_step;
  for (const double variance : variances) {
    if (variance > 0) by_step[StepAbove(variance)] += variance;
  }
  double rarer = 0;
  for (const auto& [step, sum] : by_step) {
    rarer += sum;
    if (rarer > kNegligibleShare * std::min(largest, variances.sum()))
      return std::min(StepAbove(largest) - step, 60);
  }
  return 0;
}

}  // namespace

LambdaRange RangeFor(const Design& design) {
  const Coordinates& coordinates = design.coordinates;
  const double largest = coordinates.variances.size() > 0 ? coordinates.variances.maxCoeff() : 0;
  double smallest = largest;
  for (const Index j : coordinates.numbers) smallest = std::min(smallest, coordinates.variances[j]);
  const int span = std::min(StepAbove(largest) - StepAbove(smallest), 60);
  const int rare = RareFeatureSpan(coordinates, largest);
  // Ridge halves a coefficient where lambda is the feature's variance times the loss's curvature.
  const int top = StepAbove(largest * design.fitter.constant().curvature);
  if (design.problem.l1_share > 0) {
    // The L1 term goes with a feature's deviation, not its variance. A small share of it starts
    // high, and the ridge beside it still needs its own range.
    const int start = StepAbove(design.fitter.LambdaMax());
    int base = start - std::max(span / 2, rare);
    if (design.problem.l2_share > 0) base = std::min(base, top - span);
    return {start, start, base - 6, base - 16};
  }

  // The best lambda falls as 1 / rows, so with many the walk starts lower.
  const int head_start = std::max(0, StepAbove(design.rows / 3e3));
  return {top + 6, top - head_start, top - std::max(span + 8, rare + 2), top - span - 20};
}

std::vector<double> AllLambdas(const LambdaRange& range) {
  std::vector<double> lambdas;
  for (int step = range.highest; step >= range.lowest; --step) lambdas.push_back(LambdaAt(step));
  return lambdas;
}

std::vector<Trial> WalkLambdas(const LambdaRange& range,
                               const std::function<Trial(double)>& attempt, const Watch& watch) {
  std::vector<Trial> trials;
  for (int step = range.start; step >= range.lowest && !watch.Cancelled(); --step) {
    trials.push_back(attempt(LambdaAt(step)));
    if (FarEnoughDown(trials, step <= range.thorough)) break;
  }
  for (int step = range.start + 1;
       step <= range.highest && BestTrial(trials) == trials.begin() && !watch.Cancelled(); ++step) {
    trials.insert(trials.begin(), attempt(LambdaAt(step)));
  }
  return trials;
}

std::vector<double> FinerLambdas(const std::vector<Trial>& trials) {
  constexpr int kParts = 5;
  std::vector<double> lambdas;
  if (trials.empty()) return lambdas;
  const size_t last = std::min<size_t>(BestTrial(trials) - trials.cbegin() + 1, trials.size() - 1);
  for (size_t t = 0; t < last; ++t) {
    const Candidate& above = trials[t].candidate;
    const Candidate& below = trials[t + 1].candidate;
    for (int part = 1; part < kParts && above.nonzero_count != below.nonzero_count; ++part) {
      const double lambda =
          above.lambda * std::pow(below.lambda / above.lambda, 1.0 * part / kParts);
      lambdas.push_back(Parsed(fmt::format("{:.2e}", lambda)));
    }
  }
  return lambdas;
}

std::vector<Trial>::const_iterator SelectedTrial(const std::vector<Trial>& trials,
                                                 Selection select) {
  const auto best = BestTrial(trials);
  if (select != Selection::kOneSe) return best;
  const double bound = ErrorOf(*best) + best->candidate.validation_spread;
  return std::find_if(trials.begin(), best,
                      [&](const Trial& trial) { return ErrorOf(trial) <= bound; });
}

std::vector<Trial>::const_iterator BestTrial(const std::vector<Trial>& trials) {
  return std::ranges::min_element(trials, {}, ErrorOf);
}

}  // namespace linserve
