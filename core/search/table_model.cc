#include "core/search/table_model.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/data/take_rows.h"
#include "core/design/orderings.h"
#include "core/diagnose/fit_totals.h"
#include "core/linalg/parallel.h"
#include "core/search/continuation.h"

namespace linserve::gam {
namespace {

uint32_t SharedAxis(Axis axis, TablesMap& map) {
  const auto same =
      std::ranges::find_if(map.axes, [&](const Axis& other) { return SameSlots(axis, other); });
  const auto position = static_cast<uint32_t>(same - map.axes.begin());
  if (same == map.axes.end()) map.axes.push_back(std::move(axis));
  return position;
}

}  // namespace

TableModel TableModel::Of(const Job& job, const Layout& layout, TermSum sum) {
  const FeatureState& plain = layout.plain.state();
  FeatureState state{
      .columns = plain.columns, .derivations = plain.derivations, .complete = plain.complete};
  std::vector<double> centers;
  std::vector<double> coefficients;
  const auto append = [&](Coefficients values, const std::vector<Ordering>& orderings,
                          const Vector& own_centers) {
    // The solver leaves a constrained step a hair on the wrong side of zero.
    Enforce(orderings, values);
    coefficients.insert(coefficients.end(), values.data(), values.data() + values.size());
    centers.insert(centers.end(), own_centers.begin(), own_centers.end());
    centers.resize(coefficients.size() / values.cols());
  };
  for (size_t m = 0; m < layout.kept.size(); ++m) {
    state.maps.push_back(*layout.kept[m].map);
    append(sum.kept[m].coefficients, layout.kept[m].orderings, sum.kept[m].centers);
  }
  // Each category is a map of its own, and one last map holds all other tables.
  const auto is_category = [](const FittedTable& table) {
    return table.is_curve() && table.axes[0].kind == AxisKind::kLevels;
  };
  std::stable_partition(sum.tables.begin(), sum.tables.end(), is_category);
  TablesMap tables;
  for (FittedTable& table : sum.tables) {
    if (is_category(table)) {
      state.maps.emplace_back(TablesMap::Of(table.axes));
      append(table.values, {}, {});
      continue;
    }
    ContinueTable(layout, job.family().multiplicative(), table);
    if (table.derivation) {
      table.axes[0].column = state.columns.size();
      while (std::ranges::count(state.columns, table.derived_name) > 0) table.derived_name += "'";
      state.columns.push_back(table.derived_name);
      state.derivations.push_back(*table.derivation);
    }
    TableTerm& term = tables.terms.emplace_back();
    term.errors = Elements(Coefficients(table.errors / job.target_scale));
    for (Axis& axis : table.axes) term.axes.push_back(SharedAxis(std::move(axis), tables));
    append(table.values, OrderingsOfTable(job.spec().features, tables.GridOf(term), state.columns),
           {});
  }
  if (!tables.terms.empty()) state.maps.emplace_back(std::move(tables));
  return {.features = FeatureSet(std::move(state)),
          .centers = Eigen::Map<const Vector>(centers.data(), std::ssize(centers)),
          .coefficients = Eigen::Map<const Coefficients>(coefficients.data(), std::ssize(centers),
                                                         sum.intercepts.size()),
          .intercepts = std::move(sum.intercepts)};
}

absl::StatusOr<Matrix> TableModel::Scores(const Job& job, std::span<const uint32_t> rows,
                                          Totals* totals) const {
  constexpr size_t kRun = 1024;  // the features of so many rows take a few megabytes
  struct Sums {
    Matrix powers;  // of weight * (feature - center) and of its square, and the levels
    absl::Status status;
  };
  if (centers.size() == 0) return intercepts.transpose().replicate(std::ssize(rows), 1);
  const Index width = totals == nullptr ? 0 : centers.size();
  const double total = job.responses.weights(rows).sum();
  Matrix scores(rows.size(), intercepts.size());
  const auto sum_part = [&](size_t begin, size_t end) {
    Sums sums{Matrix::Zero(width, 4)};
    for (size_t first = begin; first < end && !job.watch.Cancelled(); first += kRun) {
      const auto own = rows.subspan(first, std::min(kRun, end - first));
      const auto blocks = features.Build(TakeRows(job.data.inputs, own), {}, nullptr);
      if (!blocks.ok()) return Sums{sums.powers, blocks.status()};
      std::vector<uint32_t> all(own.size());
      std::iota(all.begin(), all.end(), 0);
      const DesignMatrix x = DesignMatrix(*blocks, all, false, job.watch)
                                 .Sample(all)
                                 .Scaled(centers, Vector::Ones(centers.size()));
      scores.middleRows(first, own.size()) =
          x.Multiply(coefficients).rowwise() + intercepts.transpose();
      if (totals == nullptr) continue;
      const Vector shares = job.responses.weights(own) / total;
      sums.powers.col(0) += x.MultiplyTransposed(shares);
      sums.powers.col(1) += x.MultiplyTransposed(shares, true);
      if (HasRatingTable(job.spec())) sums.powers.rightCols(2) += SumLevels(job, x, own);
    }
    return sums;
  };
  const Sums sums = ParallelSum<Sums>(0, rows.size(), PartCount(100.0 * rows.size(), width),
                                      sum_part, [](Sums& left, const Sums& right) {
                                        left.powers += right.powers;
                                        left.status.Update(right.status);
                                      });
  RETURN_IF_ERROR(sums.status);
  RETURN_IF_ERROR(job.Alive());
  if (totals == nullptr) return scores;
  if (HasRatingTable(job.spec())) totals->levels = sums.powers.rightCols(2);
  totals->moments.means = centers + sums.powers.col(0);
  totals->moments.deviations =
      (sums.powers.col(1) - sums.powers.col(0).cwiseAbs2()).cwiseMax(0).cwiseSqrt();
  return scores;
}

}  // namespace linserve::gam
