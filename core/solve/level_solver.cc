#include "core/solve/level_solver.h"

#include <algorithm>
#include <utility>

#include "core/linalg/pair_numbers.h"
#include "core/linalg/parallel.h"
#include "core/solve/conjugate_gradients.h"

namespace linserve {
namespace {

std::vector<uint32_t> LevelsOfRows(const DesignMatrix& x, const Category& category) {
  std::vector<uint32_t> levels(x.rows());
  for (Index row = 0; row < x.rows(); ++row) levels[row] = category.codes[x.block_rows()[row]];
  return levels;
}

Vector InverseOrZero(const Vector& values) {
  return (values.array() > 1e-290).select(values.array().inverse(), 0);
}

}  // namespace

LevelSolver::LevelSolver(const DesignMatrix& x, const std::vector<Absorption::Factor>& factors)
    : x_(x) {
  for (const Absorption::Factor& factor : factors) others_.push_back(factor.levels);
  const auto largest = std::ranges::max_element(others_, {}, &Category::width);
  largest_ = *largest;
  others_.erase(largest);
  cell_of_row_ = LevelsOfRows(x, largest_);
  for (const Category& other : others_) {
    cell_of_row_ = NumberPairs(cell_of_row_, LevelsOfRows(x, other));
    firsts_.push_back(firsts_.back() + static_cast<Index>(other.width));
  }
  starts_.resize(largest_.width + 1);
  unknowns_.resize((size_t{std::ranges::max(cell_of_row_)} + 1) * others());
  ParallelFor(others() + 1, [&](size_t f) {
    for (Index row = 0; row < x.rows(); ++row) {
      const uint32_t at = x.block_rows()[row];
      if (f < others()) {
        unknowns_[cell_of_row_[row] * others() + f] = firsts_[f] + others_[f].codes[at];
      } else {
        uint32_t& end = starts_[largest_.codes[at] + 1];
        end = std::max(end, cell_of_row_[row] + 1);
      }
    }
  });
}

void LevelSolver::SetWeights(const Vector& weights) {
  Vector totals = Vector::Zero(largest_.width);
  weights_.assign(unknowns_.size(), 0);
  ParallelFor(others() + 1, [&](size_t f) {
    for (Index row = 0; row < x_.rows(); ++row) {
      (f < others() ? weights_[cell_of_row_[row] * others() + f]
                    : totals[largest_.codes[x_.block_rows()[row]]]) += weights[row];
    }
  });
  inverse_weights_ = InverseOrZero(totals);
  Vector diagonal = movers_ = Vector::Zero(firsts_.back());
  for (size_t level = 0; level < largest_.width; ++level) {
    if (starts_[level + 1] - starts_[level] < 2) continue;
    for (size_t e = starts_[level] * others(); e < starts_[level + 1] * others(); ++e) {
      movers_[unknowns_[e]] += weights_[e];
      // The floor keeps rounding from becoming a huge step.
      diagonal[unknowns_[e]] +=
          weights_[e] * std::max(1 - weights_[e] * inverse_weights_[level], 1e-8);
    }
  }
  inverse_diagonal_ = InverseOrZero(diagonal);
  if (slow_) FactorLaplacians();
}

void LevelSolver::Gather(size_t level, const Coefficients& from, double* to) const {
  const size_t first = starts_[level] * others();
  kernels::GatherRows(unknowns_.data() + first, weights_.data() + first,
                      starts_[level + 1] * others() - first, from.data(), from.cols(), to);
}

void LevelSolver::Scatter(size_t level, const double* from, Coefficients& to) const {
  const size_t first = starts_[level] * others();
  kernels::ScatterRows(unknowns_.data() + first, weights_.data() + first,
                       starts_[level + 1] * others() - first, from, to.cols(), to.data());
}

template <typename Use>
Coefficients LevelSolver::SumOverLevels(Index columns, const Use& use) const {
  const auto sum_part = [&](size_t begin, size_t end) {
    Coefficients sum = Coefficients::Zero(firsts_.back(), columns);
    Row room(columns);
    for (size_t level = begin; level < end; ++level) {
      if (level % 4096 == 0 && x_.watch().Cancelled()) break;
      use(level, room, sum);
    }
    return sum;
  };
  const size_t parts = PartCount(16.0 * weights_.size() * columns, 4.0 * firsts_.back() * columns);
  return ParallelSum<Coefficients>(
      0, largest_.width, parts, sum_part,
      [](Coefficients& left, const Coefficients& right) { left += right; });
}

Coefficients LevelSolver::Multiply(const Coefficients& direction) const {
  Coefficients product =
      SumOverLevels(direction.cols(), [&](size_t level, Row& room, Coefficients& sum) {
        if (starts_[level + 1] - starts_[level] < 2) return;
        room.setZero();
        Gather(level, direction, room.data());
        room *= -inverse_weights_[level];
        Scatter(level, room.data(), sum);
        for (size_t cell = starts_[level]; others() > 1 && cell < starts_[level + 1]; ++cell) {
          const uint32_t* own = &unknowns_[cell * others()];
          room.setZero();
          kernels::GatherRows(own, &weights_[cell * others()], others(), direction.data(),
                              room.size(), room.data());
          for (size_t f = 0; f < others(); ++f) sum.row(own[f]) += room;
        }
      });
  if (others() == 1) product += movers_.asDiagonal() * direction;
  return product;
}

void LevelSolver::FactorLaplacians() {
  slow_ = true;
  laplacians_.clear();
  for (const Category& other : others_) laplacians_.emplace_back(other.width);
  ParallelFor(others(), [&](size_t f) {
    std::vector<LaplacianFactor::Link> links;
    for (size_t level = 0; level < largest_.width; ++level) {
      if (level % 4096 == 0 && x_.watch().Cancelled()) return;
      links.clear();
      for (size_t e = starts_[level] * others() + f; e < starts_[level + 1] * others();
           e += others())
        links.push_back({static_cast<uint32_t>(unknowns_[e] - firsts_[f]), weights_[e]});
      laplacians_[f].AddStar(links);
    }
    laplacians_[f].Factor(x_.watch());
  });
}

Coefficients LevelSolver::Precondition(const Coefficients& residual) const {
  if (!slow_) return inverse_diagonal_.asDiagonal() * residual;
  Coefficients result(residual.rows(), residual.cols());
  for (size_t f = 0; f < others(); ++f) {
    Coefficients own = residual.middleRows(firsts_[f], others_[f].width);
    laplacians_[f].Solve(own);
    result.middleRows(firsts_[f], own.rows()) = own;
  }
  return result;
}

// Each column has its own steps, and rests once it is near enough.
bool LevelSolver::Iterate(Coefficients residual, const Eigen::ArrayXd& allowed,
                          Coefficients& solution) {
  // On a well-connected graph the diagonal gains over a digit a step. Factoring costs some ten
  // steps.
  constexpr int kTrialSteps = 6;
  constexpr double kLeastTrialGain = 1e5;
  constexpr int kMostSteps = 5000;
  PerSystem open;  // 1 or 0
  const auto multiply = [&](const Coefficients& direction) {
    Coefficients product = Multiply(direction);
    if ((open == 0).any()) product = product * open.matrix().asDiagonal();
    return product;
  };
  const auto precondition = [&](const Coefficients& left) { return Precondition(left); };
  MatrixSystem<decltype(multiply), decltype(precondition)> system{.multiply = multiply,
                                                                  .precondition = precondition,
                                                                  .by_column = true,
                                                                  .residual = std::move(residual)};
  bool too_slow = false;
  const CgProgress progress = ConjugateGradients(system, [&](const CgProgress& now) {
    open = (now.size > allowed).cast<double>();
    too_slow = !slow_ && now.iterations >= kTrialSteps && (open > 0).any() &&
               (now.iterations >= Index{10} * kTrialSteps ||
                (open * now.size * kLeastTrialGain > now.first_size).any());
    return (open == 0).all() || too_slow || now.iterations == kMostSteps || x_.watch().Cancelled();
  });
  solution += system.solution;
  if (!too_slow) return !(progress.size > allowed).any();
  FactorLaplacians();
  system.solution = system.direction = system.product = {};
  return Iterate(std::move(system.residual), allowed, solution);
}

bool LevelSolver::Solve(Coefficients& sums, const Eigen::ArrayXd& allowed) {
  auto means = sums.middleRows(largest_.first, largest_.width);
  means = inverse_weights_.asDiagonal() * means;
  if (others() == 0) return true;
  Coefficients residual = -SumOverLevels(sums.cols(), [&](size_t level, Row&, Coefficients& sum) {
    Scatter(level, &means(level, 0), sum);
  });
  for (size_t f = 0; f < others(); ++f) {
    residual.middleRows(firsts_[f], others_[f].width) +=
        sums.middleRows(others_[f].first, others_[f].width);
  }
  Coefficients solution = Coefficients::Zero(residual.rows(), residual.cols());
  const bool converged = Iterate(std::move(residual), allowed, solution);
  for (size_t f = 0; f < others(); ++f) {
    sums.middleRows(others_[f].first, others_[f].width) =
        solution.middleRows(firsts_[f], others_[f].width);
  }
  SumOverLevels(sums.cols(), [&](size_t level, Row& room, Coefficients&) {
    room.setZero();
    Gather(level, solution, room.data());
    means.row(level) -= inverse_weights_[level] * room;
  });
  return converged;
}

}  // namespace linserve
