#include "core/train/term_spreads.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include "core/data/take_rows.h"
#include "core/features/feature_state.h"
#include "core/model/effects.h"
#include "core/model/scores.h"

namespace linserve {
namespace {

// The scores that one term gives each row, from the blocks that it has.
Matrix ScoresOfTerm(const Model& model, const Term& term, const std::vector<FeatureBlock>& blocks,
                    size_t rows) {
  const size_t outputs = model.output_count();
  std::vector<FeatureBlock> own;
  size_t first = 0;
  for (const FeatureBlock& block : blocks) {
    if (first >= term.first && first < term.first + term.width) own.push_back(block);
    first += std::visit([](const auto& any) { return any.width; }, block);
  }
  const std::vector<double> scores = LinearScores(
      own, rows, std::span(model.centers).subspan(term.first),
      std::span(model.coefficients).subspan(term.first * outputs), std::vector<double>(outputs));
  return Eigen::Map<const Coefficients>(scores.data(), static_cast<Index>(rows),
                                        static_cast<Index>(outputs));
}

}  // namespace

absl::Status MeasureTermSpreads(const Job& job, Model& model) {
  constexpr size_t kRun = 256;  // the features of so many rows take a few megabytes
  const std::vector<Term>& terms = model.features.terms();
  std::vector<size_t> wanted;
  for (size_t t = 0; t < terms.size(); ++t) {
    const FeatureMap& map = *terms[t].map;
    if (terms[t].width > 1 &&
        (std::holds_alternative<PolynomialMap>(map) || std::holds_alternative<GaussianMap>(map) ||
         std::holds_alternative<TimestampMap>(map))) {
      wanted.push_back(t);
    }
  }
  if (wanted.empty()) return absl::OkStatus();
  const size_t most = 10'000'000 / (model.features.RowEntries() * model.output_count());
  const std::vector<uint32_t> sample =
      SampleRows(job.data.active, std::clamp(most, kRun, 20 * kRun));
  std::vector<Matrix> scores(wanted.size(), Matrix(sample.size(), model.output_count()));
  for (size_t first = 0; first < sample.size(); first += kRun) {
    RETURN_IF_ERROR(job.Alive());
    const auto rows = std::span(sample).subspan(first, std::min(kRun, sample.size() - first));
    ASSIGN_OR_RETURN(const auto blocks,
                     model.features.Build(TakeRows(job.data.inputs, rows), {}, nullptr));
    for (size_t i = 0; i < wanted.size(); ++i) {
      scores[i].middleRows(static_cast<Index>(first), std::ssize(rows)) =
          ScoresOfTerm(model, terms[wanted[i]], blocks, rows.size());
    }
  }
  Vector shares = job.responses.weights(std::span(sample));
  shares /= shares.sum();
  const std::vector<Effect> effects = EffectsOfTerms(model);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Effect& effect = effects[wanted[i]];
    const Matrix scaled = scores[i] / effect.importance;
    const Matrix centered = scaled.rowwise() - shares.transpose().lazyProduct(scaled).eval();
    const double spread = std::sqrt(shares.dot(centered.cwiseAbs2().rowwise().mean()));
    if (std::isfinite(spread)) model.term_spreads[effect.term] = spread;
  }
  if (!model.summary.terms.empty()) model.summary.terms = RankTerms(model);
  return absl::OkStatus();
}

}  // namespace linserve
