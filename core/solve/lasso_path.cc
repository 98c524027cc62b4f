#include "core/solve/lasso_path.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/linalg/gram.h"
#include "core/solve/local_objective.h"
#include "core/solve/proximal_newton.h"

namespace linserve {
namespace {

// With so few coefficients, the Hessians of all cost less than those of growing sets. Least squares
// needs only one.
size_t FewCoordinates(const Problem& problem) { return problem.family.quadratic() ? 600 : 250; }
// A Hessian of this many and its factor take 150 MB.
constexpr double kMostExplicitCoordinates = 3000;
// Coordinate descent on correlated columns takes some thousands of products with them. A matrix
// and its factor may cost as much, or 5 ms.
double MatrixBudget(double product_cost) { return std::max(1e8, 2000 * product_cost); }

// How many of `coordinates` a working set with a matrix may have.
double MostInMatrix(const Problem& problem, double coordinates) {
  const double budget = MatrixBudget(problem.x.ProductCost() * problem.outputs_per_fit());
  return std::min({coordinates, kMostExplicitCoordinates, std::cbrt(6 * budget)});
}

}  // namespace

// The problem with only some coordinates free, and the point that it has reached.
class LassoPath::WorkingSet {
 public:
  // `coordinates` ascend by output. They include the intercepts, and all that are not zero.
  WorkingSet(const LassoPath& path, std::vector<Coordinate> coordinates)
      : problem_(path.problem_),
        fit_(path.fit_),
        free_(Mask(problem_, coordinates)),
        x_(CopyColumns()),
        no_penalty_{Vector::Zero(x_.width()), Vector::Zero(x_.width())},
        loss_(x_, problem_.family.loss(), problem_.responses, no_penalty_, fit_),
        point_(loss_.At(path.coefficients_(columns_, Eigen::all))) {
    const auto count = static_cast<double>(coordinates.size());
    const double gram = problem_.softmax() ? x_.rows() * count * count / 2 : GramCost(x_);
    const double cost = gram + count * count * count / 6;
    const bool by_columns = count > kMostExplicitCoordinates ||
                            cost > MatrixBudget(x_.ProductCost() * count / x_.width());
    if (by_columns) free_(columns_, Eigen::all).setOnes();
    std::vector<Index> places(problem_.x.width());
    for (Index e = 0; e < x_.width(); ++e) places[columns_[e]] = e;
    for (Coordinate& at : coordinates) at.feature = places[at.feature];
    const bool reuses = path.care_ == Care::kReusingHessians;
    from_hessian_ = reuses && !by_columns && problem_.family.quadratic();
    // A step from a Hessian that is 15% off still gains nearly two digits. One that takes under
    // half a millisecond is made anew.
    method_ = std::make_unique<ProximalNewton>(
        ProximalNewton::Options{.rows = &loss_,
                                .by_columns = by_columns,
                                .movable = std::move(coordinates),
                                .staleness = reuses && cost > 1e7 ? 0.15 : 0});
  }

  size_t size() const { return free_.count(); }
  bool whole() const { return free_.all(); }

  // Whether a gradient of the loss would move a coefficient that is not free.
  bool Lacks(const Coefficients& gradient, const Vector& l1) const {
    return (!free_ && (gradient.array().abs().colwise() - l1.array()) > 0).any();
  }

  // `spent` iterations have gone into the first lambda already.
  std::vector<Solution> Solve(std::span<const double> lambdas, const Stopping& stopping,
                              size_t spent) {
    std::vector<Solution> solutions;
    Coefficients unscored(x_.width(), from_hessian_ ? lambdas.size() : 0);
    for (const double lambda : lambdas) {
      const Penalty all = problem_.PenaltyAt(lambda);
      const Penalty penalty{.l1 = all.l1(columns_), .l2 = all.l2(columns_)};
      const LocalObjective objective(x_, loss_.loss, loss_.responses, penalty, fit_);
      objective.AddPenalty(point_);
      Solution solution{.solver = method_->name(), .iterations = 1, .converged = true};
      if (from_hessian_) {
        method_->MoveToOptimum(objective, point_, stopping);
        unscored.col(std::ssize(solutions)) = point_.coefficients;
      } else {
        Stopping own = stopping;
        own.max_iterations -= spent;
        solution = DescendFrom(objective, point_, *method_, own);
        solution.iterations += std::exchange(spent, 0);
        solution.scores = point_.scores;
      }
      solution.objective = point_.value;
      solution.coefficients.setZero(free_.rows(), free_.cols());
      solution.coefficients(columns_, Eigen::all) = point_.coefficients;
      objective.AddPenalty(point_, -1);
      solutions.push_back(std::move(solution));
    }
    if (from_hessian_) {
      const Matrix scores = x_.Multiply(unscored);
      for (Index l = 0; l < scores.cols(); ++l) solutions[l].scores = scores.col(l);
    }
    return solutions;
  }

 private:
  using Flags = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  static Flags Mask(const Problem& problem, const std::vector<Coordinate>& coordinates) {
    Flags mask = Flags::Zero(problem.x.width(), problem.outputs_per_fit());
    for (const Coordinate at : coordinates) mask(at.feature, at.output) = true;
    return mask;
  }

  // Also fills `columns_`.
  DesignMatrix CopyColumns() {
    const DesignMatrix& x = problem_.x;
    for (Index j = 0; j < x.features(); ++j) {
      if (free_.row(j).any()) columns_.push_back(j);
    }
    DesignMatrix copy = std::ssize(columns_) == x.features() ? x : x.Features(columns_);
    if (x.intercept()) columns_.push_back(x.features());
    return copy;
  }

  const Problem& problem_;
  Index fit_;
  Flags free_;                  // features x outputs
  std::vector<Index> columns_;  // of the problem, for each of `x_`
  DesignMatrix x_;
  Penalty no_penalty_;
  LocalObjective loss_;
  Point point_;  // of the loss
  bool from_hessian_ = false;
  std::unique_ptr<ProximalNewton> method_;
};

bool LassoPath::Suits(const Problem& problem) {
  return problem.l1_share > 0 && problem.family.smooth() && problem.x.rows() > 0 &&
         problem.x.features() > 0 && problem.solver.kind == SolverKind::kUnspecified;
}

size_t LassoPath::Batch(const Problem& problem) {
  constexpr Index kNumbers = 2'000'000;  // of the scores and coefficients of a batch
  const Index each = (problem.x.rows() + problem.x.width()) * problem.outputs();
  return std::clamp<Index>(kNumbers / each, 1, 25);
}

double LassoPath::Numbers(const Problem& problem) {
  const DesignMatrix& x = problem.x;
  const double outputs = problem.outputs_per_fit();
  const double all = x.width() * outputs;
  // A lasso has no more coefficients than rows, for each class.
  const double most = problem.l2_share > 0 ? all : std::min(all, 2.0 * x.rows() * outputs + 100);
  const double in_matrix = MostInMatrix(problem, most);
  const double entries = x.rows() * (std::min<double>(x.dense_width(), most) + x.entries_per_row());
  const double copies = all <= FewCoordinates(problem) ? 0 : most > in_matrix ? 3 : 0.5;
  return 4 * in_matrix * in_matrix + copies * entries;
}

// Only a working set of all coordinates is kept: its point, curvatures, matrix and factor.
double LassoPath::KeptNumbers(const Problem& problem) {
  const double outputs = problem.outputs_per_fit();
  const double all = problem.x.width() * outputs;
  return 3 * problem.x.rows() * outputs + 2.5 * std::pow(MostInMatrix(problem, all), 2);
}

LassoPath::LassoPath(const Problem& problem, Index fit, Coefficients start, Care care)
    : problem_(problem), fit_(fit), care_(care), coefficients_(std::move(start)) {}
LassoPath::LassoPath(LassoPath&&) noexcept = default;
LassoPath::~LassoPath() = default;

// Beside the coefficients that are not zero, as many again of those nearest to leaving zero.
void LassoPath::ChooseWorkingSet(size_t least_size) {
  working_set_.reset();
  const DesignMatrix& x = problem_.x;
  const size_t all = coefficients_.size();
  const size_t nonzero = (coefficients_.array() != 0).count();
  size_t size = std::max(2 * nonzero + 100 + coefficients_.cols(), least_size);
  std::vector<Index> order(all);  // of feature + output * width
  std::iota(order.begin(), order.end(), 0);
  if (all > FewCoordinates(problem_) && 2 * size < all) {
    if (gradient_.size() == 0) {
      const Penalty none = problem_.PenaltyAt(0);
      gradient_ = LocalObjective(x, problem_.family.loss(), problem_.responses, none, fit_)
                      .At(coefficients_)
                      .gradient;
    }
    Matrix pull = problem_.penalty_scales.cwiseInverse().asDiagonal() * gradient_.cwiseAbs();
    pull = (coefficients_.array() == 0 && pull.array() < HUGE_VAL).select(pull, HUGE_VAL);
    const auto stronger = [&](Index a, Index b) {
      return pull(a) > pull(b) || (pull(a) == pull(b) && a < b);
    };
    size = std::max<size_t>(size, (pull.array() == HUGE_VAL).count());
    std::ranges::nth_element(order, order.begin() + static_cast<Index>(size), stronger);
    order.resize(size);
    std::ranges::sort(order);
  }
  std::vector<Coordinate> coordinates;
  coordinates.reserve(order.size());
  for (const Index at : order) coordinates.push_back({at % x.width(), at / x.width()});
  working_set_ = std::make_unique<WorkingSet>(*this, std::move(coordinates));
}

size_t LassoPath::CountOptimal(const std::vector<Solution>& solutions,
                               std::span<const double> lambdas) {
  const Responses& responses = problem_.responses;
  const Index outputs = coefficients_.cols();
  Matrix slopes(problem_.x.rows(), std::ssize(solutions) * outputs);
  Matrix curvature(slopes.rows(), outputs);
  for (Index l = 0; l < std::ssize(solutions); ++l) {
    auto own = slopes.middleCols(l * outputs, outputs);
    own = solutions[l].scores;
    responses.AddOffsets(0, own);
    problem_.family.loss().Evaluate(&responses.targets(0, fit_), responses.weights.data(), own,
                                    curvature);
  }
  const Coefficients gradients = problem_.x.MultiplyTransposed(slopes);
  size_t optimal = 0;
  for (; optimal < solutions.size(); ++optimal) {
    coefficients_ = solutions[optimal].coefficients;
    gradient_ = gradients.middleCols(static_cast<Index>(optimal) * outputs, outputs);
    if (working_set_->Lacks(gradient_, problem_.PenaltyAt(lambdas[optimal]).l1)) break;
  }
  return optimal;
}

std::vector<Solution> LassoPath::Follow(std::span<const double> lambdas, const Stopping& stopping) {
  // A set twice the size of the support is nearly always enough for so small a fall in lambda.
  constexpr double kLeastRatio = 0.65;
  std::vector<Solution> solutions;
  size_t least_size = 0;
  size_t spent = 0;
  while (solutions.size() < lambdas.size()) {
    if (!working_set_ || !working_set_->whole()) ChooseWorkingSet(least_size);
    std::span<const double> batch = lambdas.subspan(solutions.size());
    if (!working_set_->whole()) {
      const auto far = [&](double lambda) { return lambda < kLeastRatio * batch[0]; };
      batch = batch.first(std::ranges::find_if(batch, far) - batch.begin());
    }
    std::vector<Solution> tried = working_set_->Solve(batch, stopping, spent);
    size_t good = tried.size();
    if (working_set_->whole() || problem_.x.watch().Cancelled()) {
      coefficients_ = tried.back().coefficients;
      gradient_.resize(0, 0);
    } else {
      good = CountOptimal(tried, batch);
    }
    if (good == 0 && tried[0].iterations >= stopping.max_iterations) {
      tried[good++].converged = false;
    }
    // A lambda that fails again and again ends with all coordinates.
    least_size = good == 0 ? working_set_->size() * 3 / 2 : 0;
    spent = good == 0 ? tried[0].iterations : 0;
    for (size_t l = 0; l < good; ++l) solutions.push_back(std::move(tried[l]));
  }
  // Each class or target has a path, and they cannot all keep their matrices.
  if (problem_.fits() > 1 || !working_set_->whole()) working_set_.reset();
  return solutions;
}

}  // namespace linserve
