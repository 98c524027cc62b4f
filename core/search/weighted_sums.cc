#include "core/search/weighted_sums.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "core/data/rounding.h"
#include "core/data/spelling.h"
#include "core/features/quantile_sketch.h"
#include "core/search/stagewise_rows.h"

namespace linserve::gam {
namespace {

constexpr size_t kMaxSums = 16;
constexpr size_t kMaxSummedVariables = 32;
constexpr size_t kMaxSummedRows = 100'000;
// Over so many steps, each sum loses its weakest columns.
constexpr size_t kPruningSteps = 1000;

double Squashed(double z) { return z / std::sqrt(1 + z * z); }

// Parameters under Adam's method, with their running mean, which is the estimate.
struct Parameters {
  explicit Parameters(Matrix start) : values(std::move(start)) {}

  void Step(const Matrix& gradient, size_t step) {
    first += 0.1 * (gradient - first);
    second += 0.01 * (gradient.cwiseAbs2() - second);
    const double correction = 1 / (1 - std::pow(0.99, step + 1));
    values.array() -= kRate * first.array() / ((correction * second.array()).sqrt() + 1e-9);
  }
  void Average() { mean += 0.01 * (values - mean); }

  static constexpr double kRate = 0.02;
  Matrix values;
  Matrix mean = values;
  Matrix first = 0 * values;
  Matrix second = first;
};

// scores += [squashed(x * inner), 1] * outer, where x ends in a column of ones.
struct Network {
  Matrix inner;
  Matrix outer;
};

Matrix HiddenLayer(const Matrix& sums) {
  Matrix hidden = Matrix::Ones(sums.rows(), sums.cols() + 1);
  hidden.leftCols(sums.cols()) = sums.array() * (1 + sums.array().square()).rsqrt();
  return hidden;
}

// Leaves each sum its `count` strongest columns.
void KeepStrongest(const Matrix& inner, Index count, Matrix& mask) {
  std::vector<Index> order(inner.rows() - 1);
  for (Index sum = 0; sum < inner.cols(); ++sum) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](Index j) { return std::abs(inner(j, sum)) * mask(j, sum); });
    for (Index i = count; i < std::ssize(order); ++i) mask(order[i], sum) = 0;
  }
}

Network TrainNetwork(const Matrix& x, Index sums, Index summands, size_t max_steps,
                     StagewiseRows& rows) {
  constexpr double kL1 = 0.02;  // a weight's pull towards zero, as a share of Adam's step
  const Index batch = std::min<Index>(64, rows.training());
  const Index columns = x.cols() - 1;
  std::mt19937_64 random(rows.job.spec().validation.seed);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-52 - 1; };
  Parameters inner(1.2 * Matrix::NullaryExpr(x.cols(), sums, uniform));
  inner.values.topRows(columns) /= std::sqrt(static_cast<double>(columns));
  Parameters outer(Matrix::Zero(sums + 1, rows.loss.outputs()));
  Matrix mask = Matrix::Ones(x.cols(), sums);
  Network best{.inner = inner.values, .outer = outer.values};
  for (size_t step = 0; !rows.job.watch.Cancelled(); ++step) {
    if (step % 100 == 0 && step <= kPruningSteps) {
      const double left = std::pow(1 - static_cast<double>(step) / kPruningSteps, 2);
      KeepStrongest(inner.mean,
                    summands + static_cast<Index>(left * static_cast<double>(columns - summands)),
                    mask);
    }
    if (step % 250 == 0 && step >= kPruningSteps) {
      const Network now{.inner = inner.mean.cwiseProduct(mask), .outer = outer.mean};
      const Matrix held =
          Product(HiddenLayer(Product(x.bottomRows(rows.held()), now.inner)), now.outer);
      if (rows.Record(step, rows.scores.bottomRows(rows.held()) + held)) best = now;
      if (step >= max_steps || rows.Stalled(step, 750)) break;
    }
    const auto first = static_cast<Index>(random() % (rows.training() - batch + 1));
    const Matrix hidden = HiddenLayer(Product(x.middleRows(first, batch), inner.values));
    Matrix gradient = rows.scores.middleRows(first, batch) + Product(hidden, outer.values);
    Matrix curvature(batch, gradient.cols());
    rows.loss.Evaluate(first, gradient, curvature);
    // With h = squashed(z), its derivative is (1 - h^2)^1.5.
    const Eigen::ArrayXXd slack = 1 - hidden.leftCols(sums).array().square();
    const Matrix by_sum = Product(gradient, outer.values.topRows(sums).transpose()).array() *
                          slack * slack.max(0).sqrt();
    outer.Step(Product(hidden.transpose(), gradient), step);
    inner.Step(Product(x.middleRows(first, batch).transpose(), by_sum), step);
    auto weights = inner.values.topRows(columns).array();
    weights = weights.sign() * (weights.abs() - kL1 * Parameters::kRate).max(0) *
              mask.topRows(columns).array();
    inner.Average();
    outer.Average();
  }
  return best;
}

// The strongest numbers that may all share a term.
std::vector<uint32_t> SummedVariables(const Layout& layout, const TermSum& model) {
  std::vector<uint32_t> chosen;
  for (const uint32_t v : model.StrongestVariables()) {
    const auto may_join = [&](uint32_t other) { return layout.MayInteract(v, other); };
    if (layout.variables[v].is_number && layout.variables[v].direction == 0 && may_join(v) &&
        std::ranges::all_of(chosen, may_join) && chosen.size() < kMaxSummedVariables) {
      chosen.push_back(v);
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

// The numbers of some rows, with the mean in missing cells, less that mean and over their
// deviation.
struct StandardNumbers {
  StandardNumbers(const Layout& layout, const std::vector<uint32_t>& variables,
                  const StagewiseRows& rows)
      : x(Matrix::Ones(rows.scores.rows(), std::ssize(variables) + 1)),
        means(variables.size()),
        deviations(variables.size()) {
    for (Index j = 0; j < means.size(); ++j) {
      columns.push_back(layout.variables[variables[j]].column);
      auto own = x.col(j).array();
      for (Index i = 0; i < x.rows(); ++i)
        own[i] = AxisValue(layout.CellsOf(variables[j]), TimePart::kUnspecified, rows.rows[i]);
      const auto known = own.head(rows.training());
      means[j] =
          known.isNaN().select(0, known).sum() / std::max<double>(1, (!known.isNaN()).count());
      own = own.isNaN().select(0, own - means[j]);
      deviations[j] = std::sqrt(known.square().mean());
      // A constant column stays out of every sum, and so does one whose squares overflow.
      if (!(deviations[j] > 0 && deviations[j] < 1e150)) deviations[j] = 0;
      own = deviations[j] > 0 ? (own / deviations[j]).eval() : Eigen::ArrayXd::Zero(x.rows());
    }
  }

  Matrix x;  // with a last column of ones
  Vector means;
  Vector deviations;
  std::vector<size_t> columns;
};

// One hidden unit as a curve of a sum whose factors have three digits, so that its name is its
// formula. A sum of one column is a curve of that column.
FittedTable CurveOfSum(const Layout& layout, const StandardNumbers& numbers,
                       const std::vector<uint32_t>& variables, Index training, const Vector& inner,
                       const Eigen::RowVectorXd& outer) {
  constexpr size_t kKnots = 24;
  const Index columns = numbers.means.size();
  Index strongest = 0;
  const double largest =
      (inner.head(columns).array().abs() * numbers.deviations.array().sign()).maxCoeff(&strongest);
  // The unit's input is scale * sum + shift, and the strongest column's factor is 1.
  const double scale = inner[strongest] / numbers.deviations[strongest];
  double shift = inner[columns];
  FittedTable table{.derivation = Derivation()};
  Vector sums = Vector::Zero(training);
  for (Index j = 0; j < columns; ++j) {
    if (!(std::abs(inner[j]) > 0.02 * largest && numbers.deviations[j] > 0)) continue;
    const double exact = inner[j] / numbers.deviations[j] / scale;
    const double factor = RoundedToward(0.995 * exact, 1.005 * exact);
    table.derivation->summands.push_back(
        {.column = numbers.columns[j], .factor = factor, .fill = numbers.means[j]});
    table.derived_name +=
        table.derived_name.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
    table.derived_name += (std::abs(factor) == 1 ? "" : ShortestForm(std::abs(factor)) + "*") +
                          layout.inputs.names[numbers.columns[j]];
    sums.array() += factor * (numbers.x.col(j).head(training).array() * numbers.deviations[j] +
                              numbers.means[j]);
    shift -= scale * factor * numbers.means[j];
  }
  if (table.derived_name.empty() || !sums.allFinite()) return {};
  std::vector<double> knots =
      QuantileSketch::Of(Span(sums), std::vector<double>(training, 1)).Knots(kKnots);
  // The quantiles may pass over the bend of the curve.
  for (const double z : {-4.0, -2.0, -1.0, -0.5, 0.5, 1.0, 2.0, 4.0}) {
    if (const double at = (z - shift) / scale; at > sums.minCoeff() && at < sums.maxCoeff())
      knots.push_back(at);
  }
  std::ranges::sort(knots);
  knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
  table.axes = {{.points = RoundedPoints(knots), .skip_missing = true}};
  const auto value_at = [&](double sum) { return Squashed(scale * sum + shift); };
  const double mean = sums.unaryExpr(value_at).mean();
  table.values.resize(std::ssize(knots), outer.size());
  for (Index i = 0; i < table.values.rows(); ++i)
    table.values.row(i) = (value_at(table.axes[0].points[i]) - mean) * outer;
  if (table.derivation->summands.size() > 1) return table;
  table.axes[0].column = numbers.columns[strongest];
  return {.variables = {variables[strongest]},
          .axes = std::move(table.axes),
          .values = std::move(table.values)};
}

}  // namespace

absl::StatusOr<TermSum> FitWeightedSums(const Job& job, const Layout& layout, const TermSum& model,
                                        std::span<const uint32_t> training,
                                        std::span<const uint32_t> held, size_t order,
                                        size_t& steps) {
  const std::vector<uint32_t> variables = SummedVariables(layout, model);
  const auto sums = static_cast<Index>(
      std::min(kMaxSums, layout.max_terms - std::min(layout.max_terms, model.terms())));
  TermSum sum = model;
  if (variables.size() < 2 || sums == 0) {
    steps = 0;
    return sum;
  }
  sum.Scale(0.5);
  sum.intercepts = model.intercepts;
  MemoryClaim memory = ClaimOn(&job.watch);
  const size_t count =
      std::min(training.size(), kMaxSummedRows) + std::min(held.size(), kMaxSummedRows);
  RETURN_IF_ERROR(
      job.Reserve(memory, variables.size(),
                  8.0 * count * (variables.size() + 3 * kMaxSums + 4 * job.outputs() + 10)));
  ASSIGN_OR_RETURN(StagewiseRows rows,
                   StagewiseRows::Of(job, layout, sum, training, held, kMaxSummedRows));
  const StandardNumbers numbers(layout, variables, rows);
  const auto summands = static_cast<Index>(std::min(order, variables.size()));
  const Network network = TrainNetwork(numbers.x, sums, summands, steps, rows);
  RETURN_IF_ERROR(job.Alive());
  steps = rows.best_steps;
  const Matrix outer = rows.loss.unit() * network.outer;
  const Matrix hidden = HiddenLayer(Product(numbers.x.topRows(rows.training()), network.inner));
  const Eigen::RowVectorXd means = hidden.colwise().mean();
  sum.intercepts += means.lazyProduct(outer).transpose();
  const Vector sizes =
      (hidden.rowwise() - means).colwise().norm().transpose().cwiseProduct(outer.rowwise().norm());
  for (Index unit = 0; unit < sums; ++unit) {
    if (!(sizes[unit] > 0.02 * sizes.maxCoeff())) continue;
    FittedTable curve = CurveOfSum(layout, numbers, variables, rows.training(),
                                   network.inner.col(unit), outer.row(unit));
    if (!curve.axes.empty()) sum.Add(std::move(curve));
  }
  return sum;
}

}  // namespace linserve::gam
