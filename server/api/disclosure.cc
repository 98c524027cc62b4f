#include "server/api/disclosure.h"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <google/protobuf/util/field_mask_util.h>

#include "core/data/rounding.h"
#include "core/features/feature_state.h"

namespace linserve::server {
namespace {

// The warnings that hold only counts, errors and names of columns or classes.
constexpr std::array kWarningsWithoutCells = {v1::WARNING_REASON_CURVES_DID_NOT_HELP,
                                              v1::WARNING_REASON_EMPTY_COLUMN,
                                              v1::WARNING_REASON_FEW_TARGET_VALUES,
                                              v1::WARNING_REASON_MISSING_TARGET,
                                              v1::WARNING_REASON_NO_BETTER_THAN_CONSTANT,
                                              v1::WARNING_REASON_NO_EXPOSURE,
                                              v1::WARNING_REASON_NOT_CONVERGED,
                                              v1::WARNING_REASON_NOT_VALIDATED,
                                              v1::WARNING_REASON_OVERDISPERSION,
                                              v1::WARNING_REASON_OVERFITTING,
                                              v1::WARNING_REASON_RARE_CLASS,
                                              v1::WARNING_REASON_TOTALS_DIFFER};

void Withhold(v1::Warning& warning) {
  if (std::ranges::count(kWarningsWithoutCells, warning.reason()) > 0) return;
  const std::string name(v1::WarningReason_Name(warning.reason()));
  const std::string words = absl::StrReplaceAll(
      absl::AsciiStrToLower(absl::StripPrefix(name, "WARNING_REASON_")), {{"_", " "}});
  v1::Warning bare;
  bare.set_reason(warning.reason());
  bare.set_message(words + "; the details may quote a training row, and need the role monitor");
  bare.mutable_columns()->Swap(warning.mutable_columns());
  warning = std::move(bare);
}

bool HasCells(const FeatureMap& map) {
  const auto* tables = std::get_if<TablesMap>(&map);
  const auto has_points = [](const Axis& axis) { return !axis.points.empty(); };
  return std::holds_alternative<GaussianMap>(map) ||
         (tables != nullptr && std::ranges::any_of(tables->axes, has_points));
}

// It lists what stays, so that a new field is withheld until someone decides otherwise.
void KeepOnlyInputsAndOutputs(v1::ModelInfo& model) {
  google::protobuf::FieldMask kept;
  google::protobuf::util::FieldMaskUtil::FromString(
      "name,version,digest,create_time,aliases,schema,also_wanted,tags,spec.targets,spec.task,spec."
      "inputs,"
      "spec.weight_column,spec.inference.weights_are,"
      "spec.exposure_column,spec.offset_column,spec.decision,spec.loss.kind,"
      "spec.loss.positive_class,spec.loss.quantile",
      &kept);
  google::protobuf::util::FieldMaskUtil::TrimMessage(kept, &model);
  model.mutable_schema()->clear_feature_count();
  if (model.spec().inference().ByteSizeLong() == 0) model.mutable_spec()->clear_inference();
  // The clients keep notes on how to read rows under this prefix. Other tags are the trainer's.
  auto& tags = *model.mutable_tags();
  for (auto tag = tags.begin(); tag != tags.end();) {
    tag = tag->first.starts_with("linserve.") ? std::next(tag) : tags.erase(tag);
  }
}

}  // namespace

absl::Status CheckMayLearn(Role role, const PredictOptions& options) {
  const bool explains = options.contributions || options.reasons > 0 || options.distances;
  if (role > Role::kScore || !explains) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "contributions, reasons and distances reveal the model, so they need the role predict, and "
      "the token has score");
}

void Withhold(Role role, v1::ModelListing& listing) {
  if (role > Role::kScore) return;
  listing.clear_rows();
  listing.clear_validation();
}

void Withhold(const Caller& caller, v1::ModelInfo& model) {
  std::vector<std::string*> sources = {model.mutable_like(), model.mutable_updated_from()};
  for (std::string& source : *model.mutable_combined_from()) sources.push_back(&source);
  for (v1::Edit& edit : *model.mutable_edits()) sources.push_back(edit.mutable_source());
  for (std::string* source : sources) {
    if (!caller.Sees(source->substr(0, source->find('@')))) source->clear();
  }
  for (v1::LoggedSpan& span : *model.mutable_trained_on_log()) {
    if (!caller.Sees(span.name())) span.Clear();
  }
  if (caller.role == Role::kScore) KeepOnlyInputsAndOutputs(model);
  if (SeesRows(caller.role)) return;
  for (v1::InputColumn& input : *model.mutable_schema()->mutable_inputs()) {
    if (input.range_size() != 2) continue;
    const NumberRange range = RoundedOutward({input.range(0), input.range(1)});
    input.set_range(0, range.least);
    input.set_range(1, range.most);
  }
  for (v1::Warning& warning : *model.mutable_warnings()) Withhold(warning);
  for (v1::Edit& edit : *model.mutable_edits()) {
    for (v1::ChangedEffect& change : *edit.mutable_changes()) change.clear_slots();
  }
}

void Withhold(Role role, const DriftBaseline& baseline, v1::Drift& drift) {
  if (SeesRows(role) || baseline.round_edges) return;
  drift.clear_prediction_bins();
  for (v1::ColumnDrift& column : *drift.mutable_columns()) column.clear_bins();
}

bool NamesCells(const Model& model) {
  return std::ranges::any_of(model.features.state().maps, HasCells);
}

Model WithRoundedCells(const Model& model) {
  FeatureState state = model.features.state();
  for (FeatureMap& map : state.maps) {
    if (auto* tables = std::get_if<TablesMap>(&map)) {
      for (Axis& axis : tables->axes) axis.points = RoundedPoints(axis.points);
    } else if (auto* gaussians = std::get_if<GaussianMap>(&map)) {
      for (GaussianCenter& center : gaussians->centers) {
        const double room = center.width / 10;
        for (double& x : center.position) x = RoundedToward(x, x + room);
        center.width = RoundedToward(center.width, center.width + room);
      }
    }
  }
  Model rounded = model;
  rounded.features = FeatureSet(std::move(state));
  return rounded;
}

}  // namespace linserve::server
