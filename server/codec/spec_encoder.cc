#include <variant>

#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"

namespace linserve::server {
namespace {

void EncodeInputs(const InputSpec& inputs, v1::InputSpec* message) {
  for (const ColumnSpec& column : inputs.columns) {
    v1::ColumnSpec* entry = message->add_columns();
    entry->set_name(column.name);
    entry->set_type(static_cast<v1::ColumnType>(column.type));
    Fill(column.levels, entry->mutable_levels());
  }
  Fill(inputs.drop, message->mutable_drop());
  Fill(inputs.only, message->mutable_only());
  message->set_time_zone(inputs.time_zone);
  Fill(inputs.missing_markers, message->mutable_missing_markers());
  message->set_unseen_levels(static_cast<v1::UnseenLevels>(inputs.unseen_levels));
  message->set_date_order(static_cast<v1::DateOrder>(inputs.date_order));
  message->set_decimal_mark(static_cast<v1::DecimalMark>(inputs.decimal_mark));
}

void EncodeMapKind(const PolynomialSpec& polynomial, v1::FeatureMap* message) {
  Fill(polynomial.degrees, message->mutable_polynomial()->mutable_degrees());
}

void EncodeMapKind(const GaussianSpec& gaussian, v1::FeatureMap* message) {
  Fill(gaussian.counts, message->mutable_gaussian()->mutable_counts());
  for (const GaussianCenter& center : gaussian.centers) {
    v1::GaussianCenter* entry = message->mutable_gaussian()->add_centers();
    Fill(center.position, entry->mutable_position());
    entry->set_width(center.width);
  }
}

void EncodeMapKind(const BagOfWordsSpec& words, v1::FeatureMap* message) {
  v1::BagOfWords* bag = message->mutable_bag_of_words();
  bag->set_weighting(static_cast<v1::TermWeighting>(words.weighting));
  if (words.ngrams) bag->set_ngrams(*words.ngrams);
  bag->set_stemmer(words.stemmer);
}

void EncodeMapKind(const MeanWordVectorSpec& /*spec*/, v1::FeatureMap* message) {
  message->mutable_word_vectors();
}

void EncodeMapKind(const CharNgramsSpec& chars, v1::FeatureMap* message) {
  message->mutable_char_ngrams()->set_shortest(chars.shortest);
  message->mutable_char_ngrams()->set_longest(chars.longest);
}

void EncodeMapKind(const SplineSpec& spline, v1::FeatureMap* message) {
  Fill(spline.knots, message->mutable_spline()->mutable_knots());
}

void EncodeMapKind(const BinsSpec& bins, v1::FeatureMap* message) {
  Fill(bins.counts, message->mutable_bins()->mutable_counts());
  Fill(bins.edges, message->mutable_bins()->mutable_edges());
}

void EncodeMapKind(const InteractionSpec& interaction, v1::FeatureMap* message) {
  Fill(interaction.knots, message->mutable_interaction()->mutable_knots());
}

void EncodeFeatureSpec(const FeatureSpec& features, v1::FeatureSpec* message) {
  for (const DerivedColumn& column : features.derived) {
    v1::DerivedColumn* entry = message->add_derived();
    entry->set_name(column.name);
    entry->set_operation(static_cast<v1::Operation>(column.operation));
    entry->set_left(column.left);
    entry->set_right(column.right);
  }
  for (const FeatureMapSpec& map : features.maps) {
    v1::FeatureMap* entry = message->add_maps();
    Fill(map.columns, entry->mutable_columns());
    std::visit([&](const auto& kind) { EncodeMapKind(kind, entry); }, map.kind);
  }
  message->set_automatic(features.automatic);
  Fill(features.increasing, message->mutable_increasing());
  Fill(features.decreasing, message->mutable_decreasing());
  if (features.intercept) message->set_intercept(*features.intercept);
  if (features.standardize) message->set_standardize(*features.standardize);
}

void EncodeLoss(const LossSpec& loss, v1::LossSpec* message) {
  message->set_kind(static_cast<v1::Loss>(loss.kind));
  message->set_multiclass(static_cast<v1::Multiclass>(loss.multiclass));
  if (loss.positive_class) message->set_positive_class(*loss.positive_class);
  message->mutable_class_weights()->insert(loss.class_weights.begin(), loss.class_weights.end());
  message->set_balance_classes(loss.balance_classes);
  message->set_calibrate(loss.calibrate);
  if (loss.power) message->set_power(*loss.power);
  if (loss.quantile) message->set_quantile(*loss.quantile);
  if (loss.delta) message->set_delta(*loss.delta);
  if (loss.theta) message->set_theta(*loss.theta);
  message->set_log_target(loss.log_target);
}

void EncodeInferenceSpec(const InferenceSpec& inference, v1::InferenceSpec* message) {
  message->set_errors(static_cast<v1::StandardErrors>(inference.errors));
  message->set_cluster_column(inference.cluster_column);
  message->set_second_cluster_column(inference.second_cluster_column);
  message->set_weights_are(static_cast<v1::WeightMeaning>(inference.weights_are));
}

void EncodeSolver(const SolverSpec& solver, v1::SolverSpec* message) {
  message->set_kind(static_cast<v1::Solver>(solver.kind));
  if (solver.tolerance) message->set_tolerance(*solver.tolerance);
  if (solver.max_iterations) message->set_max_iterations(*solver.max_iterations);
  if (solver.learning_rate) message->set_learning_rate(*solver.learning_rate);
  if (solver.batch_size) message->set_batch_size(*solver.batch_size);
  message->set_seed(solver.seed);
}

void EncodeValidation(const ValidationSpec& validation, v1::ValidationSpec* message) {
  message->set_method(static_cast<v1::ValidationMethod>(validation.method));
  if (validation.folds) message->set_folds(*validation.folds);
  if (validation.holdout_fraction) message->set_holdout_fraction(*validation.holdout_fraction);
  message->set_group_column(validation.group_column);
  message->set_time_column(validation.time_column);
  message->set_seed(validation.seed);
  message->set_select(static_cast<v1::Selection>(validation.select));
}

void EncodeDecision(const Decision& decision, v1::Decision* message) {
  if (decision.threshold) message->set_threshold(*decision.threshold);
  for (const Cost& cost : decision.costs) {
    v1::Cost* entry = message->add_costs();
    entry->set_actual(cost.actual);
    entry->set_predicted(cost.predicted);
    entry->set_cost(cost.cost);
  }
}

}  // namespace

void EncodeSpec(const Spec& spec, v1::Spec* message) {
  Fill(spec.targets, message->mutable_targets());
  message->set_task(static_cast<v1::Task>(spec.task));
  message->set_weight_column(spec.weight_column);
  EncodeInputs(spec.inputs, message->mutable_inputs());
  EncodeFeatureSpec(spec.features, message->mutable_features());
  EncodeLoss(spec.loss, message->mutable_loss());
  Fill(spec.penalty.lambdas, message->mutable_penalty()->mutable_lambdas());
  message->mutable_penalty()->set_l1_ratio(spec.penalty.l1_ratio);
  EncodeSolver(spec.solver, message->mutable_solver());
  EncodeValidation(spec.validation, message->mutable_validation());
  EncodeDecision(spec.decision, message->mutable_decision());
  message->set_exposure_column(spec.exposure_column);
  message->set_offset_column(spec.offset_column);
  Fill(spec.absorb_columns, message->mutable_absorb_columns());
  // A spec that uses none of it stays one that the first release accepts.
  if (spec.inference != InferenceSpec())
    EncodeInferenceSpec(spec.inference, message->mutable_inference());
}

}  // namespace linserve::server
