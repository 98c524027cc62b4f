#include "core/search/wide_pairs.h"

#include <algorithm>
#include <array>

#include "core/linalg/parallel.h"
#include "core/search/binned_rows.h"

namespace linserve::gam {

std::vector<TermKey> PromisingPairs(const Job& job, const Layout& layout,
                                    std::span<const uint32_t> variables,
                                    std::span<const uint32_t> rows, const OutputRows& residuals,
                                    const WorkingRows& working) {
  constexpr size_t kBins = 4;
  constexpr size_t kKept = 60;
  constexpr double kMaxRowVisits = 2e8;  // some tenths of a second
  const size_t count = variables.size();
  const size_t outputs = std::min<size_t>(residuals.size(), 4);
  const auto step = static_cast<size_t>(
      1 + 0.5 * static_cast<double>(count * count * outputs * rows.size()) / kMaxRowVisits);
  std::vector<uint32_t> sample;
  LaneArray gradients;  // a lane for each output
  LaneArray variances;
  for (size_t i = 0; i < rows.size(); i += step) {
    sample.push_back(rows[i]);
    gradients.emplace_back();
    variances.emplace_back();
    for (size_t k = 0; k < outputs; ++k) {
      gradients.back()[k] = residuals[k][i][0];
      variances.back()[k] = std::max(working.curvatures()[k][i][0], working.curvatures()[k][i][1]);
    }
  }
  std::vector<BinnedVariable> binned(count);
  ParallelFor(count, job.watch, [&](size_t v) {
    binned[v] = BinnedVariable::Of(layout, variables[v], sample, sample.size(), kBins);
  });
  // The best few pairs of each variable with those before it.
  constexpr size_t kKeptOfVariable = 8;
  std::vector<std::pair<float, TermKey>> ranked(count * kKeptOfVariable);
  ParallelFor(count, job.watch, [&](size_t a) {
    for (size_t b = 0; b < a && !job.watch.Cancelled(); ++b) {
      if (!layout.MayInteract(variables[a], variables[b])) continue;
      std::array<std::array<Lanes, 2>, kBins * kBins> sums{};
      for (size_t i = 0; i < sample.size(); ++i) {
        auto& cell = sums[binned[a].codes[i] % kBins * kBins + binned[b].codes[i] % kBins];
        cell[0] += gradients[i];
        cell[1] += variances[i];
      }
      Lanes chi_squared = {};
      for (const auto& [gradient, variance] : sums)
        chi_squared += gradient * gradient / (variance + 1e-9F);
      const auto [first, second] = std::minmax(variables[a], variables[b]);
      auto& weakest =
          *std::ranges::min_element(std::span(ranked).subspan(a * kKeptOfVariable, kKeptOfVariable),
                                    {}, &std::pair<float, TermKey>::first);
      const float total = chi_squared[0] + chi_squared[1] + chi_squared[2] + chi_squared[3];
      if (total > weakest.first) weakest = {total, {TermKey::Kind::kPair, first, second}};
    }
  });
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<float, TermKey>::first);
  std::vector<TermKey> pairs;
  for (size_t i = 0; i < std::min(kKept, ranked.size()) && ranked[i].first > 0; ++i)
    pairs.push_back(ranked[i].second);
  return pairs;
}

}  // namespace linserve::gam
