#include "server/codec/spec_codec.h"

#include <array>
#include <utility>

#include "server/codec/field_copy.h"
#include "server/codec/known_fields.h"

namespace linserve::server {

void CopyFields(FieldCopy copy, ColumnSpec& own) { LINSERVE_COPY(own.name, own.type, own.levels); }

void CopyFields(FieldCopy copy, InputSpec& own) {
  LINSERVE_COPY(own.columns, own.drop, own.only, own.missing_markers, own.unseen_levels,
                own.date_order, own.decimal_mark, own.time_zone);
}

void CopyFields(FieldCopy copy, DerivedColumn& own) {
  LINSERVE_COPY(own.name, own.operation, own.left, own.right);
}

void CopyFields(FieldCopy copy, GaussianCenter& own) { LINSERVE_COPY(own.position, own.width); }

void CopyFields(FieldCopy copy, PolynomialSpec& own) { LINSERVE_COPY(own.degrees); }

void CopyFields(FieldCopy copy, GaussianSpec& own) { LINSERVE_COPY(own.counts, own.centers); }

void CopyFields(FieldCopy copy, BagOfWordsSpec& own) {
  LINSERVE_COPY(own.weighting, own.ngrams, own.stemmer);
}

void CopyFields(FieldCopy /*copy*/, MeanWordVectorSpec& /*own*/) {}

void CopyFields(FieldCopy copy, CharNgramsSpec& own) { LINSERVE_COPY(own.shortest, own.longest); }

void CopyFields(FieldCopy copy, SplineSpec& own) { LINSERVE_COPY(own.knots); }

void CopyFields(FieldCopy copy, BinsSpec& own) { LINSERVE_COPY(own.counts, own.edges); }

void CopyFields(FieldCopy copy, InteractionSpec& own) { LINSERVE_COPY(own.knots); }

// Copies the kind of map at `kIndex` or a later one, whichever is set.
template <size_t kIndex = 0>
void CopyMapKind(FieldCopy copy, FeatureMapSpec& own) {
  constexpr std::array kNames = {"polynomial",  "gaussian", "bag_of_words", "word_vectors",
                                 "char_ngrams", "spline",   "bins",         "interaction"};
  static_assert(kNames.size() == std::variant_size_v<decltype(own.kind)>);
  if (copy.reads() && copy.Has(kNames[kIndex])) own.kind.emplace<kIndex>();
  if (auto* kind = std::get_if<kIndex>(&own.kind)) copy(kNames[kIndex], *kind);
  if constexpr (kIndex + 1 < kNames.size()) CopyMapKind<kIndex + 1>(copy, own);
}

void CopyFields(FieldCopy copy, FeatureMapSpec& own) {
  LINSERVE_COPY(own.columns);
  CopyMapKind(copy, own);
}

void CopyFields(FieldCopy copy, FeatureSpec& own) {
  LINSERVE_COPY(own.derived, own.maps, own.intercept, own.standardize, own.automatic,
                own.increasing, own.decreasing, own.max_terms, own.max_order, own.no_interact);
}

void CopyFields(FieldCopy copy, LossSpec& own) {
  LINSERVE_COPY(own.kind, own.multiclass, own.positive_class, own.class_weights,
                own.balance_classes, own.calibrate, own.power, own.quantile, own.delta,
                own.log_target, own.theta, own.link, own.bounds);
}

void CopyFields(FieldCopy copy, PenaltySpec& own) { LINSERVE_COPY(own.lambdas, own.l1_ratio); }

void CopyFields(FieldCopy copy, SolverSpec& own) {
  LINSERVE_COPY(own.kind, own.tolerance, own.max_iterations, own.learning_rate, own.batch_size,
                own.seed);
}

void CopyFields(FieldCopy copy, ValidationSpec& own) {
  LINSERVE_COPY(own.method, own.folds, own.holdout_fraction, own.group_column, own.time_column,
                own.seed, own.select);
}

void CopyFields(FieldCopy copy, InferenceSpec& own) {
  LINSERVE_COPY(own.errors, own.cluster_column, own.second_cluster_column, own.weights_are);
}

void CopyFields(FieldCopy copy, Cost& own) { LINSERVE_COPY(own.actual, own.predicted, own.cost); }

void CopyFields(FieldCopy copy, Decision& own) { LINSERVE_COPY(own.threshold, own.costs); }

void CopyFields(FieldCopy copy, Spec& own) {
  LINSERVE_COPY(own.targets, own.task, own.weight_column, own.inputs, own.features, own.loss,
                own.penalty, own.solver, own.validation, own.decision, own.exposure_column,
                own.offset_column, own.inference, own.absorb_columns, own.control_columns);
}

Decision DecodeDecision(const v1::Decision& message) {
  return FieldCopy::Decode<Decision>(message);
}

absl::StatusOr<Spec> DecodeSpec(const v1::Spec& message) {
  RETURN_IF_ERROR(CheckKnownFields(message, "spec"));
  for (int m = 0; m < message.features().maps_size(); ++m) {
    if (message.features().maps(m).kind_case() != v1::FeatureMap::KIND_NOT_SET) continue;
    return InvalidArgument(
        "spec.features.maps[{}] needs one of polynomial, gaussian, bag_of_words, "
        "word_vectors, char_ngrams, spline, bins and interaction",
        m);
  }
  return FieldCopy::Decode<Spec>(message);
}

void EncodeSpec(const Spec& spec, v1::Spec* message) { FieldCopy::Encode(spec, message); }

}  // namespace linserve::server
