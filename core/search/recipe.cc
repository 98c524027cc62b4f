#include "core/search/recipe.h"

#include <utility>

#include "core/data/take_rows.h"
#include "core/search/smooth_sum.h"

namespace linserve::gam {
namespace {

// Looking for pairs takes four bytes a row for each column, so it sees no more rows than this.
constexpr size_t kMaxRowsForPairs = 400'000;

absl::StatusOr<Plan> WithMorePairs(const Job& job, const Layout& layout, const Plan& plan,
                                   const std::vector<uint32_t>& rows) {
  TermSearch search(job, layout, SampleRows(rows, kMaxRowsForPairs));
  RETURN_IF_ERROR(search.Adopt(plan));
  RETURN_IF_ERROR(search.Finish());
  RETURN_IF_ERROR(search.AddPairs().status());
  return search.plan();
}

absl::StatusOr<RecipeFit> FitSmoothTerms(const Job& job, const Layout& layout, const Recipe& recipe,
                                         const std::vector<uint32_t>& rows, bool final) {
  Plan plan = recipe.smooth;
  const bool many = rows.size() > kMaxRowsForPairs;
  if (final && recipe.has_pairs && many) {
    ASSIGN_OR_RETURN(plan, WithMorePairs(job, layout, plan, rows));
  }
  TermSearch search(job, layout, rows);
  RETURN_IF_ERROR(search.Adopt(plan));
  if (final) {
    RETURN_IF_ERROR(search.Relearn());
    job.progress.Report(Stage::kFitting, 1, 0.3);
    if (recipe.has_pairs && !many) RETURN_IF_ERROR(search.AddPairs().status());
    job.progress.Report(Stage::kFitting, 2, 0.6);
  }
  RETURN_IF_ERROR(search.Finish());
  // Where the other terms double a variance, 32 draws give its root to 6%, and 8 to 12%.
  if (final) search.WidenBands(rows.size() * job.outputs() <= 10'000 ? 8 : 2);
  RETURN_IF_ERROR(job.Alive());
  const AdditiveFit& fit = search.fit();
  return RecipeFit{.sum = SumOf(search),
                   .solution = {.solver = "Newton-CG with a penalty for each term",
                                .iterations = fit.iterations(),
                                .objective = fit.objective(),
                                .measure = fit.relative_gap(),
                                .converged = fit.converged()}};
}

// A band describes the smooth curve. The averaged curve's expected squared error is that variance
// plus the squared distance between the two curves.
void WidenBandsByDistance(TermSum smooth, TermSum& averaged) {
  smooth.Scale(-1);
  TermSum distances = averaged;
  for (FittedTable& table : smooth.tables) {
    if (table.errors.size() > 0) distances.Add(std::move(table));
  }
  for (size_t t = 0; t < averaged.tables.size(); ++t) {
    Matrix& errors = averaged.tables[t].errors;
    if (errors.size() > 0)
      errors = (errors.array().square() + distances.tables[t].values.array().square()).sqrt();
  }
}

}  // namespace

absl::StatusOr<RecipeFit> FitRecipe(const Job& job, const Layout& layout, const Recipe& recipe,
                                    const std::vector<uint32_t>& rows, bool final) {
  ASSIGN_OR_RETURN(RecipeFit fit, FitSmoothTerms(job, layout, recipe, rows, final));
  if (recipe.stages.empty()) return fit;
  TermSum smooth = fit.sum;
  for (Recipe::Stage stage : recipe.stages) {
    ASSIGN_OR_RETURN(TermSum added,
                     stage.fit(job, layout, fit.sum, rows, {}, stage.order, stage.steps));
    fit.sum = TermSum::Mix(std::move(fit.sum), std::move(added), stage.share);
  }
  WidenBandsByDistance(std::move(smooth), fit.sum);
  fit.solution.solver += ", averaged with stagewise fits";
  return fit;
}

}  // namespace linserve::gam
