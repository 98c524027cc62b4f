#include "core/revise/controls.h"

#include <algorithm>

#include "core/data/spelling.h"
#include "core/model/effects.h"
#include "core/revise/drop_terms.h"
#include "core/revise/rebalance.h"

namespace linserve {
namespace {

absl::StatusOr<std::vector<bool>> TermsOfControls(const Model& model) {
  const std::vector<SourceRun> runs = model.features.SourceRuns();
  auto run = runs.begin();
  std::vector<bool> marks;
  for (const Term& term : model.features.terms()) {
    std::array<std::string, 2> read;  // another input, and a control
    for (; run != runs.end() && run->end <= term.first + term.width; ++run) {
      for (const size_t c : run->columns)
        read.at(model.spec.controls(model.schema[c].name) ? 1 : 0) = model.schema[c].name;
    }
    if (!read[0].empty() && !read[1].empty()) {
      return Refusal(FaultReason::kSpec,
                     "the control {} shares a term with {}, so no constant can replace it",
                     Quoted(read[1]), Quoted(read[0]))
          .In(read[1])
          .Try("keep it out of interactions, polynomials and derived columns");
    }
    marks.push_back(!read[1].empty());
  }
  return marks;
}

}  // namespace

absl::Status CheckControls(const TrainingData& data) {
  const Spec& spec = data.spec;
  for (const std::string& name : spec.control_columns) {
    if (spec.features.intercept == false)
      return Refusal(FaultReason::kSpec, "controls need an intercept, which takes their place");
    if (std::ranges::count(data.schema, name, &InputColumn::name) > 0 &&
        name != spec.exposure_column && name != spec.offset_column)
      continue;
    return Refusal(FaultReason::kUnknownColumn, "{} cannot be a control, since it is not an input",
                   Quoted(name))
        .In(name);
  }
  return absl::OkStatus();
}

absl::Status RemoveControls(const Job& job, Model& model) {
  ASSIGN_OR_RETURN(const std::vector<bool> dropped, TermsOfControls(model));
  RETURN_IF_ERROR(job.Require(model.feature_count(), RebalancingRows::Bytes(model, job.rows)));
  const RebalancingRows rows(job.data.inputs, job.data.responses, job.data.active, job.watch);
  Warnings known;
  ASSIGN_OR_RETURN(Matrix scores, rows.Scores(model, known));
  const Vector totals = rows.Totals(model, scores);
  RETURN_IF_ERROR(DropTerms(dropped, model));
  ASSIGN_OR_RETURN(scores, rows.Scores(model, known));
  RETURN_IF_ERROR(rows.Rebalance(totals, model, scores));
  ASSIGN_OR_RETURN(const auto error, rows.ErrorOf(model, scores));
  model.summary.training_metrics = {error};
  if (!model.summary.terms.empty()) model.summary.terms = RankTerms(model);
  return model.Check();
}

}  // namespace linserve
