#include <utility>

#include "server/codec/known_fields.h"
#include "server/codec/repeated.h"
#include "server/codec/spec_codec.h"

namespace linserve::server {
namespace {

InputSpec DecodeInputs(const v1::InputSpec& message) {
  InputSpec inputs;
  for (const v1::ColumnSpec& column : message.columns()) {
    inputs.columns.push_back({.name = column.name(),
                              .type = static_cast<ColumnType>(column.type()),
                              .levels = ToVector(column.levels())});
  }
  inputs.drop = ToVector(message.drop());
  inputs.only = ToVector(message.only());
  inputs.time_zone = message.time_zone();
  inputs.missing_markers = ToVector(message.missing_markers());
  inputs.unseen_levels = static_cast<UnseenLevels>(message.unseen_levels());
  inputs.date_order = static_cast<DateOrder>(message.date_order());
  inputs.decimal_mark = static_cast<DecimalMark>(message.decimal_mark());
  return inputs;
}

GaussianSpec DecodeGaussian(const v1::GaussianBasis& message) {
  GaussianSpec gaussian{ToVector(message.counts())};
  for (const v1::GaussianCenter& center : message.centers()) {
    gaussian.centers.push_back({ToVector(center.position()), center.width()});
  }
  return gaussian;
}

BagOfWordsSpec DecodeBagOfWords(const v1::BagOfWords& message) {
  BagOfWordsSpec words;
  words.weighting = static_cast<TermWeighting>(message.weighting());
  if (message.has_ngrams()) words.ngrams = message.ngrams();
  words.stemmer = message.stemmer();
  return words;
}

absl::StatusOr<FeatureSpec> DecodeFeatureSpec(const v1::FeatureSpec& message) {
  FeatureSpec features;
  for (const v1::DerivedColumn& column : message.derived()) {
    features.derived.push_back(
        {column.name(), static_cast<Operation>(column.operation()), column.left(), column.right()});
  }
  for (const v1::FeatureMap& map : message.maps()) {
    FeatureMapSpec& spec = features.maps.emplace_back();
    spec.columns = ToVector(map.columns());
    switch (map.kind_case()) {
      case v1::FeatureMap::kPolynomial:
        spec.kind = PolynomialSpec{ToVector(map.polynomial().degrees())};
        break;
      case v1::FeatureMap::kGaussian:
        spec.kind = DecodeGaussian(map.gaussian());
        break;
      case v1::FeatureMap::kBagOfWords:
        spec.kind = DecodeBagOfWords(map.bag_of_words());
        break;
      case v1::FeatureMap::kWordVectors:
        spec.kind = MeanWordVectorSpec{};
        break;
      case v1::FeatureMap::kCharNgrams:
        spec.kind = CharNgramsSpec{map.char_ngrams().shortest(), map.char_ngrams().longest()};
        break;
      case v1::FeatureMap::kSpline:
        spec.kind = SplineSpec{ToVector(map.spline().knots())};
        break;
      case v1::FeatureMap::kBins:
        spec.kind = BinsSpec{ToVector(map.bins().counts()), ToVector(map.bins().edges())};
        break;
      case v1::FeatureMap::kInteraction:
        spec.kind = InteractionSpec{ToVector(map.interaction().knots())};
        break;
      case v1::FeatureMap::KIND_NOT_SET:
        return InvalidArgument(
            "spec.features.maps[{}] needs one of polynomial, gaussian, bag_of_words, "
            "word_vectors, char_ngrams, spline, bins and interaction",
            features.maps.size() - 1);
    }
  }
  features.automatic = message.automatic();
  features.increasing = ToVector(message.increasing());
  features.decreasing = ToVector(message.decreasing());
  if (message.has_intercept()) features.intercept = message.intercept();
  if (message.has_standardize()) features.standardize = message.standardize();
  return features;
}

LossSpec DecodeLoss(const v1::LossSpec& message) {
  LossSpec loss;
  loss.kind = static_cast<LossKind>(message.kind());
  loss.multiclass = static_cast<Multiclass>(message.multiclass());
  if (message.has_positive_class()) loss.positive_class = message.positive_class();
  loss.class_weights.insert(message.class_weights().begin(), message.class_weights().end());
  loss.balance_classes = message.balance_classes();
  loss.calibrate = message.calibrate();
  if (message.has_power()) loss.power = message.power();
  if (message.has_quantile()) loss.quantile = message.quantile();
  if (message.has_delta()) loss.delta = message.delta();
  if (message.has_theta()) loss.theta = message.theta();
  loss.log_target = message.log_target();
  return loss;
}

SolverSpec DecodeSolver(const v1::SolverSpec& message) {
  SolverSpec solver;
  solver.kind = static_cast<SolverKind>(message.kind());
  if (message.has_tolerance()) solver.tolerance = message.tolerance();
  if (message.has_max_iterations()) solver.max_iterations = message.max_iterations();
  if (message.has_learning_rate()) solver.learning_rate = message.learning_rate();
  if (message.has_batch_size()) solver.batch_size = message.batch_size();
  solver.seed = message.seed();
  return solver;
}

ValidationSpec DecodeValidation(const v1::ValidationSpec& message) {
  ValidationSpec validation;
  validation.method = static_cast<ValidationMethod>(message.method());
  if (message.has_folds()) validation.folds = message.folds();
  if (message.has_holdout_fraction()) validation.holdout_fraction = message.holdout_fraction();
  validation.group_column = message.group_column();
  validation.time_column = message.time_column();
  validation.seed = message.seed();
  validation.select = static_cast<Selection>(message.select());
  return validation;
}

}  // namespace

Decision DecodeDecision(const v1::Decision& message) {
  Decision decision;
  if (message.has_threshold()) decision.threshold = message.threshold();
  for (const v1::Cost& cost : message.costs()) {
    decision.costs.push_back({cost.actual(), cost.predicted(), cost.cost()});
  }
  return decision;
}

absl::StatusOr<Spec> DecodeSpec(const v1::Spec& message) {
  RETURN_IF_ERROR(CheckKnownFields(message, "spec"));
  Spec spec;
  spec.targets = ToVector(message.targets());
  spec.task = static_cast<Task>(message.task());
  spec.weight_column = message.weight_column();
  spec.inputs = DecodeInputs(message.inputs());
  ASSIGN_OR_RETURN(spec.features, DecodeFeatureSpec(message.features()));
  spec.loss = DecodeLoss(message.loss());
  spec.penalty = {ToVector(message.penalty().lambdas()), message.penalty().l1_ratio()};
  spec.solver = DecodeSolver(message.solver());
  spec.validation = DecodeValidation(message.validation());
  spec.decision = DecodeDecision(message.decision());
  spec.exposure_column = message.exposure_column();
  spec.offset_column = message.offset_column();
  spec.inference = {.errors = static_cast<StandardErrors>(message.inference().errors()),
                    .cluster_column = message.inference().cluster_column(),
                    .weights_are = static_cast<WeightMeaning>(message.inference().weights_are()),
                    .second_cluster_column = message.inference().second_cluster_column()};
  spec.absorb_columns = ToVector(message.absorb_columns());
  return spec;
}

}  // namespace linserve::server
