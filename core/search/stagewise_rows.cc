#include "core/search/stagewise_rows.h"

#include <numeric>
#include <random>
#include <utility>

#include "core/data/take_rows.h"
#include "core/design/row_errors.h"
#include "core/search/table_model.h"
#include "core/search/term_search.h"

namespace linserve::gam {

absl::StatusOr<StagewiseRows> StagewiseRows::Of(const Job& job, const Layout& layout,
                                                const TermSum& start,
                                                std::span<const uint32_t> training,
                                                std::span<const uint32_t> held, size_t max_rows) {
  constexpr size_t kMaxHeld = 20'000;
  std::vector<uint32_t> rows = SampleRows(training, max_rows);
  const std::vector<uint32_t> some_held = SampleRows(held, kMaxHeld);
  const TableModel model = TableModel::Of(job, layout, start);
  ASSIGN_OR_RETURN(Matrix scores, model.Scores(job, rows));
  // std::shuffle's order differs between libraries.
  std::mt19937_64 random(job.spec().validation.seed);
  for (size_t i = rows.size(); i > 1; --i) {
    const size_t other = random() % i;
    std::swap(rows[i - 1], rows[other]);
    scores.row(static_cast<Index>(i - 1)).swap(scores.row(static_cast<Index>(other)));
  }
  RowLoss loss = LossOfRows(job, rows);
  if (!held.empty()) {
    ASSIGN_OR_RETURN(const Matrix held_scores, model.Scores(job, some_held));
    rows.insert(rows.end(), some_held.begin(), some_held.end());
    scores.conservativeResize(std::ssize(rows), Eigen::NoChange);
    scores.bottomRows(held_scores.rows()) = held_scores;
  }
  scores = (scores.rowwise() - loss.origin().transpose()) / loss.unit();
  return StagewiseRows{
      .job = job, .rows = std::move(rows), .loss = std::move(loss), .scores = std::move(scores)};
}

bool StagewiseRows::Record(size_t steps, const ConstBlock& held_scores) {
  const double error =
      held() == 0 ? -static_cast<double>(steps)
                  : MeanErrorOf(job.readout, job.responses, std::span(rows).last(held()),
                                (loss.unit() * held_scores).rowwise() + loss.origin().transpose())
                        .mean;
  if (!(error < best_error)) return false;
  best_error = error;
  best_steps = steps;
  return true;
}

}  // namespace linserve::gam
