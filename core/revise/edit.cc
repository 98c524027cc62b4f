#include "core/revise/edit.h"

#include <algorithm>

#include "core/data/binding.h"
#include "core/data/spelling.h"
#include "core/design/design_memory.h"
#include "core/drift/baseline.h"
#include "core/model/effects.h"
#include "core/model/read_responses.h"
#include "core/revise/drop_terms.h"
#include "core/revise/rebalance.h"

namespace linserve {
namespace {

// Errors, bands and validation all describe the coefficients that were fitted.
void ForgetErrors(Model& model) {
  ForgetPredictions(model);
  model.uncertainty.reset();
  for (LevelTotals& totals : model.level_totals) totals.errors.clear();
  FeatureState state = model.features.state();
  for (FeatureMap& map : state.maps) {
    auto* tables = std::get_if<TablesMap>(&map);
    for (size_t t = 0; tables != nullptr && t < tables->terms.size(); ++t)
      tables->terms[t].errors.clear();
  }
  model.features = FeatureSet(std::move(state));
  FitSummary& summary = model.summary;
  summary.validation.reset();
  summary.standard_errors.clear();
  summary.residual_std_devs.clear();
  summary.no_inference = {.reason = FaultReason::kModelLacks,
                          .cause = "it was edited after its fit"};
  summary.nonzero_count = model.coefficients.size() - std::ranges::count(model.coefficients, 0);
}

}  // namespace

absl::StatusOr<ModelEdit> ModelEdit::Plan(const Model& source, const EffectFile& effects,
                                          const std::vector<std::string>& dropped_terms) {
  constexpr size_t kMaxRecordedChanges = 1000;
  if (effects.rows.empty() && dropped_terms.empty()) {
    return InvalidArgument("an edit needs a file of effects, or a term to drop");
  }
  ModelEdit edit(source);
  ASSIGN_OR_RETURN(Overrides overrides, ApplyOverrides(effects, edit.model_));
  edit.intercepts_ = std::move(overrides.intercepts);
  edit.record_.changes = std::move(overrides.changes);
  RETURN_IF_ERROR(edit.Drop(dropped_terms));
  edit.record_.change_count = edit.record_.changes.size();
  edit.record_.changes.resize(std::min(edit.record_.change_count, kMaxRecordedChanges));
  ForgetErrors(edit.model_);
  return edit;
}

absl::Status ModelEdit::Drop(const std::vector<std::string>& names) {
  std::vector<std::string> terms;
  for (Effect& effect : EffectsOfTerms(*source_)) terms.push_back(std::move(effect.term));
  std::vector<bool> dropped(terms.size());
  for (const std::string& name : names) {
    if (std::ranges::count(terms, name) == 0) {
      return InvalidArgument("the model has no term {}; it has {}", Quoted(name),
                             QuotedList(terms));
    }
    if (std::ranges::count(record_.changes, name, &ChangedEffect::term) > 0) {
      return InvalidArgument("the term {} is both changed and dropped", Quoted(name));
    }
    for (size_t t = 0; t < terms.size(); ++t) dropped[t] = dropped[t] || terms[t] == name;
    if (std::ranges::count(record_.dropped_terms, name) == 0) record_.dropped_terms.push_back(name);
  }
  return names.empty() ? absl::OkStatus() : DropTerms(dropped, model_);
}

absl::StatusOr<Model> ModelEdit::Finish(const Table& table, const TrainContext& context,
                                        Warnings& warnings) {
  const Spec& spec = source_->spec;
  const Watch watch(context.cancelled, context.reserve_memory);
  RETURN_IF_ERROR(watch.memory().Require(
      BytesToEncode(model_) + 2 * RebalancingRows::Bytes(*source_, table.rows()) +
      8.0 * static_cast<double>(table.rows() * source_->schema.size())));
  const bool weighted = table.Find(spec.weight_column) != nullptr;
  if (!weighted && !spec.weight_column.empty()) {
    warnings.push_back({WarningReason::kPlainRows,
                        fmt::format("the rows lack the weights {}, so each counts once",
                                    Quoted(spec.weight_column)),
                        {spec.weight_column}});
  }
  ASSIGN_OR_RETURN(const std::vector<double> weights,
                   ReadWeights(table, weighted ? spec.weight_column : ""));
  ASSIGN_OR_RETURN(
      const TableResponses read,
      ReadResponses(table, spec, weights, {source_->classes, source_->numeric_classes}));
  if (read.active.empty()) return InvalidArgument("no row has a target and a weight above zero");
  read.left_out.Warn(spec, warnings);
  record_.rows = read.active.size();

  const RebalancingRows rows(table, read.responses, read.active, watch);
  ASSIGN_OR_RETURN(Matrix scores, rows.Scores(*source_, warnings));
  ASSIGN_OR_RETURN(std::tie(record_.metric, record_.error_before), rows.ErrorOf(*source_, scores));
  const Vector totals = rows.Totals(*source_, scores);
  ASSIGN_OR_RETURN(scores, rows.Scores(model_, warnings));
  if (spec.features.intercept != false) RETURN_IF_ERROR(rows.Rebalance(totals, model_, scores));
  for (size_t k = 0; k < intercepts_.size(); ++k) {
    const double shift = intercepts_[k].value_or(model_.intercepts[k]) - model_.intercepts[k];
    model_.centered_intercepts[k] += shift;
    scores.col(static_cast<Index>(k)).array() += shift;
    record_.intercept_shifts.push_back(model_.intercepts[k] + shift - source_->intercepts[k]);
  }
  UpdateIntercepts(model_);
  ASSIGN_OR_RETURN(std::tie(record_.metric, record_.error_after), rows.ErrorOf(model_, scores));
  RETURN_IF_ERROR(model_.Check());

  if (!model_.summary.terms.empty()) model_.summary.terms = RankTerms(model_);
  ASSIGN_OR_RETURN(const Table inputs,
                   BindInputs(table, model_.schema, spec.inputs.missing_markers));
  AddDriftBaseline(inputs, read.active, false, model_);
  return std::move(model_);
}

}  // namespace linserve
