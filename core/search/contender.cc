#include "core/search/contender.h"

#include <cmath>
#include <utility>

#include "core/data/take_rows.h"
#include "core/search/table_model.h"

namespace linserve::gam {

Referee::Referee(const Job& job, const Layout& layout, const std::vector<Fold>& folds)
    : job_(job), layout_(layout), folds_(folds) {
  std::vector<uint32_t> held;
  for (const Fold& fold : folds)
    held.insert(held.end(), fold.validation.begin(), fold.validation.end());
  shares_ = job.responses.weights(std::span<const uint32_t>(held));
  shares_ /= shares_.sum();
  counts_ = job.CountsOf(held);
}

absl::Status Referee::Score(size_t fold, Contender& contender) const {
  constexpr size_t kRowsForTrainingError = 5000;
  const TableModel model = TableModel::Of(job_, layout_, contender.sums[fold]);
  FoldScores& scores = contender.scores[fold];
  scores.fitted_rows = SampleRows(folds_[fold].training, kRowsForTrainingError);
  scores.nonzero_count = model.coefficients.size();
  ASSIGN_OR_RETURN(scores.fitted, model.Scores(job_, scores.fitted_rows));
  ASSIGN_OR_RETURN(scores.held_out, model.Scores(job_, folds_[fold].validation));
  return absl::OkStatus();
}

void Referee::Measure(Contender& contender) const {
  contender.errors.resize(shares_.size());
  Index first = 0;
  for (size_t f = 0; f < folds_.size(); ++f) {
    const Matrix errors =
        job_.readout.Errors(job_.readout.validation_error(), contender.scores[f].held_out,
                            job_.responses.Rows(folds_[f].validation));
    contender.errors.segment(first, errors.rows()) = errors.rowwise().sum();
    first += errors.rows();
  }
}

double Referee::Lead(const Contender& challenger, const Contender& holder) const {
  const Eigen::ArrayXd gains = holder.errors - challenger.errors;
  const double mean = (shares_ * gains).sum();
  const double spread = std::sqrt(((shares_ * (gains - mean)).square() / counts_).sum());
  return mean == 0 ? 0 : mean / spread;
}

std::pair<Contender, double> Referee::Average(const Contender& base, Contender added) const {
  const auto mixed = [&](double share) {
    Contender mix{.scores = base.scores};
    for (size_t f = 0; f < folds_.size(); ++f) {
      mix.scores[f].fitted += share * (added.scores[f].fitted - base.scores[f].fitted);
      mix.scores[f].held_out += share * (added.scores[f].held_out - base.scores[f].held_out);
    }
    Measure(mix);
    return mix;
  };
  // From a half, the share moves on for as long as each move gains a little more than chance.
  constexpr double kMove = 0.125;
  constexpr double kLead = 0.75;
  double share = 0.5;
  Contender best = mixed(share);
  for (const double move : {kMove, -kMove}) {
    for (; share + move > 0.2 && share + move <= 1; share += move) {
      Contender next = mixed(share + move);
      if (!(Lead(next, best) > kLead)) break;
      best = std::move(next);
    }
  }
  best.recipe = std::move(added.recipe);
  for (size_t f = 0; f < folds_.size(); ++f)
    best.sums.push_back(TermSum::Mix(base.sums[f], std::move(added.sums[f]), share));
  return {std::move(best), share};
}

}  // namespace linserve::gam
