#include "core/validate/fold_grams.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/features/feature_state.h"
#include "core/linalg/gram.h"
#include "core/solve/strategy.h"

namespace linserve {
namespace {

// Whether a map gives a row the same features whichever rows it was fitted to, if it has the same
// names.
bool IgnoresItsRows(const Job& job, const FeatureMap& map) {
  const auto is_complete = [&](size_t c) {
    const std::vector<Column>& inputs = job.data.inputs.columns();
    return c < inputs.size() && !inputs[c].complete_means.empty();
  };
  if (const auto* number = std::get_if<NumberMap>(&map)) return is_complete(number->column);
  if (const auto* vector = std::get_if<DenseVectorMap>(&map)) return is_complete(vector->column);
  if (const auto* powers = std::get_if<PolynomialMap>(&map))
    return std::ranges::all_of(powers->columns, is_complete);
  const auto* tables = std::get_if<TablesMap>(&map);
  return tables != nullptr && tables->is_category();
}

bool CanShare(const Job& job, std::span<const Fold> folds,
              std::span<const std::unique_ptr<Design>> designs) {
  const Problem& problem = designs[0]->problem;
  if (folds.size() < 3 || !problem.family.quadratic() || problem.l1_share > 0 ||
      !problem.orderings.empty() || problem.solver.kind != SolverKind::kUnspecified ||
      !UsesHessian(problem, true) || PassesBeforeGram(problem) > 0 ||
      std::ranges::count(job.spec().penalty.lambdas, 0) > 0) {
    return false;
  }
  const std::vector<std::string> names = designs[0]->features.Names();
  const auto ignores = [&](const FeatureMap& map) { return IgnoresItsRows(job, map); };
  size_t held = 0;
  for (size_t f = 0; f < folds.size(); ++f) {
    const FeatureSet& features = designs[f]->features;
    held += folds[f].validation.size();
    if (folds[f].training.size() + folds[f].validation.size() != job.data.active.size() ||
        !std::ranges::all_of(features.state().maps, ignores) || features.Names() != names) {
      return false;
    }
  }
  return held == job.data.active.size();
}

}  // namespace

void ShareGramMatrices(const Job& job, std::span<const Fold> folds,
                       std::span<const std::unique_ptr<Design>> designs) {
  if (!CanShare(job, folds, designs)) return;
  const DesignMatrix& common = designs[0]->problem.x;
  const double unit = designs[0]->total_weight;
  const Index width = common.width();
  const Index size = width + designs[0]->problem.fits();
  const auto bytes = static_cast<double>(sizeof(double) * size * size * (folds.size() + 2));
  if (!job.Require(width, bytes + sizeof(double) * GramNumbers(common, size - width)).ok()) return;
  std::vector<Matrix> parts;
  parts.reserve(folds.size());
  for (const Fold& fold : folds) {
    const Responses responses = ResponsesOf(job, fold.validation, unit);
    parts.push_back(Gram(common.WithRows(fold.validation), responses.weights, responses.targets));
  }
  for (size_t f = 0; f < folds.size(); ++f) {
    // The fold's own columns are factors * the common ones + shifts * the intercept's.
    const DesignMatrix& own = designs[f]->problem.x;
    Vector factors = Vector::Ones(size);
    Vector shifts = Vector::Zero(size);
    factors.head(width) = own.scales().cwiseQuotient(common.scales());
    shifts.head(width) = own.origin() - factors.head(width).cwiseProduct(common.origin());
    if (!(shifts.cwiseAbs().maxCoeff() <= 1)) continue;  // a wild row has moved a centre
    Matrix gram = Matrix::Zero(size, size);
    for (size_t other = 0; other < folds.size(); ++other) {
      if (other != f) gram += parts[other];
    }
    gram = (unit / designs[f]->total_weight) * factors.asDiagonal() * gram * factors.asDiagonal();
    if (own.intercept()) {
      const Vector sums = gram.col(width - 1) + gram(width - 1, width - 1) / 2 * shifts;
      for (Index j = 0; j < size; ++j) gram.col(j) += shifts * sums[j] + sums * shifts[j];
    }
    designs[f]->fitter.least_squares().SetGram(std::move(gram));
  }
}

}  // namespace linserve
