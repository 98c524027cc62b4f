#include "server/codec/spec_codec.h"

#include <set>

#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/message_differencer.h>

#include "tests/harness/json_message.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

using google::protobuf::FieldDescriptor;

v1::Spec SpecWithEveryField() {
  return harness::FromJson<v1::Spec>(R"({
    "targets": ["y"], "task": "TASK_CLASSIFICATION", "weight_column": "w",
    "exposure_column": "e", "offset_column": "o", "absorb_columns": ["f"],
    "control_columns": ["k"],
    "inference": {"errors": "STANDARD_ERRORS_HC3", "cluster_column": "c",
                  "second_cluster_column": "d", "weights_are": "WEIGHT_MEANING_PRECISION"},
    "inputs": {"columns": [{"name": "t", "type": "COLUMN_TYPE_TEXT", "levels": ["b"]}],
               "drop": ["id"],
               "only": ["a"], "missing_markers": ["?"], "unseen_levels": "UNSEEN_LEVELS_REFUSE",
               "date_order": "DATE_ORDER_MDY", "decimal_mark": "DECIMAL_MARK_COMMA",
               "time_zone": "Europe/Paris"},
    "features": {
      "derived": [{"name": "d", "operation": "OPERATION_RATIO", "left": "a", "right": "b"}],
      "maps": [{"columns": ["a"], "polynomial": {"degrees": [1, 2]}},
               {"gaussian": {"counts": [3], "centers": [{"position": [1, 2], "width": 4}]}},
               {"bag_of_words": {"weighting": "TERM_WEIGHTING_COUNTS", "ngrams": 2,
                                 "stemmer": "english"}},
               {"word_vectors": {}},
               {"char_ngrams": {"shortest": 2, "longest": 5}},
               {"spline": {"knots": [4]}},
               {"bins": {"counts": [3], "edges": [1.5]}},
               {"interaction": {"knots": [6]}}],
      "max_terms": 9, "max_order": 2, "no_interact": ["a:b"],
      "automatic": true, "increasing": ["a"], "decreasing": ["b"],
      "intercept": false, "standardize": false},
    "loss": {"kind": "LOSS_HINGE", "multiclass": "MULTICLASS_ONE_VS_ALL", "positive_class": "",
             "class_weights": {"a": 2}, "balance_classes": true, "calibrate": true,
             "power": 1.2, "quantile": 0, "delta": 2, "theta": 3, "log_target": true,
             "link": "LINK_KIND_LOGIT", "bounds": [0, 5]},
    "penalty": {"lambdas": [0, 1], "l1_ratio": 0.5},
    "solver": {"kind": "SOLVER_SGD", "tolerance": 0, "max_iterations": 5, "learning_rate": 0.1,
               "batch_size": 7, "seed": 8},
    "validation": {"method": "VALIDATION_METHOD_HOLDOUT", "folds": 3, "holdout_fraction": 0.3,
                   "group_column": "g", "time_column": "at", "seed": 9,
                   "select": "SELECTION_ONE_SE"},
    "decision": {"threshold": 0, "costs": [{"actual": "a", "predicted": "b", "cost": 3}]}})");
}

// Collects the fields of every message type that occurs, and those of them that are set.
void CollectFields(const google::protobuf::Message& message, std::set<std::string>& all,
                   std::set<std::string>& set) {
  const auto* type = message.GetDescriptor();
  const auto* reflection = message.GetReflection();
  for (int i = 0; i < type->field_count(); ++i) all.emplace(type->field(i)->full_name());
  std::vector<const FieldDescriptor*> fields;
  reflection->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    set.emplace(field->full_name());
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) CollectFields(reflection->GetMessage(message, field), all, set);
    for (int i = 0; field->is_repeated() && i < reflection->FieldSize(message, field); ++i) {
      CollectFields(reflection->GetRepeatedMessage(message, field, i), all, set);
    }
  }
}

TEST(SpecCodec, EveryFieldSurvivesTheRoundTrip) {
  const v1::Spec sent = SpecWithEveryField();
  std::set<std::string> all;
  std::set<std::string> set;
  CollectFields(sent, all, set);
  ASSERT_EQ(set, all) << "the sample must set a new field too";

  v1::Spec returned;
  EncodeSpec(DecodeSpec(sent).value(), &returned);
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(sent, returned))
      << returned.DebugString();
}

TEST(SpecCodec, RefusesAnUnknownFieldAtAnyDepth) {
  v1::Spec spec = SpecWithEveryField();
  v1::GaussianBasis* gaussian = spec.mutable_features()->mutable_maps(1)->mutable_gaussian();
  gaussian->GetReflection()->MutableUnknownFields(gaussian)->AddVarint(77, 1);
  EXPECT_THAT(DecodeSpec(spec).status(),
              FailsWith(absl::StatusCode::kInvalidArgument,
                        "spec.features.maps[1].gaussian has the unknown field 77"));
}

TEST(SpecCodec, RefusesAnUnknownEnumValue) {
  EXPECT_THAT(
      DecodeSpec(harness::FromJson<v1::Spec>(R"({"loss": {"kind": 99}})")).status(),
      FailsWith(absl::StatusCode::kInvalidArgument, "spec.loss.kind has the unknown value 99"));
}

}  // namespace
}  // namespace linserve::server
