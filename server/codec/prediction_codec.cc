#include "server/codec/prediction_codec.h"

#include <algorithm>

#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {
namespace {

constexpr size_t kStringFraming = 6;  // a tag and a length

void EncodeLabels(const Model& model, const std::vector<int32_t>& positions,
                  google::protobuf::RepeatedPtrField<std::string>* labels) {
  labels->Reserve(static_cast<int>(positions.size()));
  for (const int32_t position : positions) *labels->Add() = model.classes[position];
}

void EncodeContributions(const Model& model, const Predictions& predictions,
                         v1::Contributions* message) {
  for (const InputColumn& input : model.schema) message->add_columns(input.name);
  Fill(predictions.baselines, message->mutable_baselines());
  Fill(predictions.contributions, message->mutable_values());
}

}  // namespace

PredictOptions DecodePredictOptions(const v1::PredictOptions& message) {
  PredictOptions options;
  options.omit_probabilities = message.omit_probabilities();
  options.omit_labels = message.omit_labels();
  options.top_k = message.top_k();
  options.scores = message.scores();
  options.distances = message.distances();
  options.contributions = message.contributions();
  options.reasons = message.reasons();
  options.toward = message.toward();
  if (message.has_abstain_below()) options.abstain_below = message.abstain_below();
  if (message.has_interval_level()) options.interval_level = message.interval_level();
  if (message.has_decision()) options.decision = DecodeDecision(message.decision());
  return options;
}

void EncodePredictions(const Model& model, const PredictOptions& options,
                       const Predictions& predictions, v1::PredictResponse* message) {
  message->set_row_count(predictions.rows);
  if (model.is_classifier()) {
    if (!options.omit_labels) EncodeLabels(model, predictions.labels, message->mutable_labels());
    Fill(model.classes, message->mutable_classes());
    Fill(predictions.probabilities, message->mutable_probabilities());
    EncodeLabels(model, predictions.top_labels, message->mutable_top_labels());
    Fill(predictions.top_probabilities, message->mutable_top_probabilities());
  } else {
    Fill(model.spec.targets, message->mutable_targets());
    Fill(predictions.values, message->mutable_values());
    Fill(predictions.lower, message->mutable_lower());
    Fill(predictions.upper, message->mutable_upper());
  }
  if (options.scores || options.distances || options.contributions) {
    Fill(model.OutputNames(), message->mutable_outputs());
    Fill(predictions.scores, message->mutable_scores());
    Fill(predictions.distances, message->mutable_distances());
  }
  if (options.contributions) {
    EncodeContributions(model, predictions, message->mutable_contributions());
  }
  for (const Reason& reason : predictions.reasons) {
    message->add_reasons(reason.name);
    message->add_reason_values(reason.value);
  }
  for (const bool abstained : predictions.abstained) message->add_abstained(abstained);
  EncodeWarnings(predictions.warnings, message->mutable_warnings());
}

ReplySize PredictionReplySize(const Model& model, const PredictOptions& options) {
  const size_t outputs = model.output_count();
  size_t fixed = 256;
  size_t longest_name = 0;
  for (const std::string& name : model.is_classifier() ? model.classes : model.spec.targets) {
    fixed += 2 * (name.size() + kStringFraming);  // as a class or target, and as an output
    longest_name = std::max(longest_name, name.size());
  }
  size_t labels = 0;
  size_t numbers = outputs * (size_t{options.scores} + size_t{options.distances});
  if (model.is_classifier()) {
    const size_t top = std::min(options.top_k, model.classes.size());
    labels = (options.omit_labels ? 0 : 1) + top;
    numbers += top + (options.omit_probabilities ? 0 : model.classes.size());
  } else {
    numbers += outputs * (options.interval_level ? 3 : 1);
  }
  if (options.contributions) {
    numbers += outputs * model.schema.size();
    fixed += outputs * sizeof(double);
    for (const InputColumn& input : model.schema) fixed += input.name.size() + kStringFraming;
  }
  const size_t reasons = std::min(options.reasons, kMostReasons);
  numbers += reasons + (options.abstain_below ? 1 : 0);
  const size_t reason_bytes = reasons == 0 ? 0 : reasons * (LongestReason(model) + kStringFraming);
  const size_t row =
      labels * (longest_name + kStringFraming) + reason_bytes + numbers * sizeof(double);
  return {fixed, std::max(row, sizeof(double))};
}

}  // namespace linserve::server
