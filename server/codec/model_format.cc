#include "server/codec/model_format.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <google/protobuf/descriptor.h>

#include "core/features/tokenizer.h"
#include "server/codec/known_fields.h"

namespace linserve::server {
namespace {

using Field = google::protobuf::FieldDescriptor;

// Whether no prediction depends on a field, or on anything within it. Such a field only tells how
// the model was fitted, or what it saw. Names go without "linserve.".
bool OnlyDescribes(const Field& field) {
  static const std::set<std::string_view> kFields = {
      "storage.v1.Model.curvature",
      "storage.v1.Model.drift_baseline",
      "storage.v1.Model.largest_rates",
      "storage.v1.Model.level_totals",
      "storage.v1.Model.path",
      "storage.v1.Model.residual_quantiles",
      "storage.v1.Model.row_hashes",
      "storage.v1.Model.uncertainty",
      "storage.v1.Model.weighted_quantiles",
      "storage.v1.Model.whole_spec",
      "v1.ColumnSpec.levels",
      "v1.Spec.inference",
      "v1.FeatureSpec.decreasing",
      "v1.FeatureSpec.increasing",
      "v1.Spec.penalty",
      "v1.Spec.solver",
      "v1.Spec.validation",
  };
  const std::string_view name = std::string_view(field.full_name()).substr(sizeof("linserve"));
  // Of a model's info, only the spec can gain a field that changes a prediction.
  return name.starts_with("v1.ModelInfo.") ? name != "v1.ModelInfo.spec" : kFields.contains(name);
}

// Whether format 1 has this number in a message or enum. The table holds the last number of each,
// and never changes.
bool InFormat1(std::string_view type, int number) {
  // clang-format off
  static const std::map<std::string_view, int> kLastNumbers = {
      {"storage.v1.Model", 11}, {"storage.v1.Calibration", 2}, {"storage.v1.Uncertainty", 5},
      {"storage.v1.FeatureSet", 5}, {"storage.v1.Derivation", 3}, {"storage.v1.FeatureMap", 12},
      {"storage.v1.OneHotMap", 2}, {"storage.v1.PolynomialMap", 2}, {"storage.v1.GaussianMap", 1},
      {"storage.v1.BagOfWordsMap", 6}, {"storage.v1.WordVectorMap", 1}, {"storage.v1.Embedding", 3},
      {"storage.v1.TimestampMap", 1}, {"storage.v1.Wave", 2}, {"storage.v1.SparseVectorMap", 1},
      {"v1.ModelInfo", 10}, {"v1.Spec", 10}, {"v1.InputSpec", 6}, {"v1.ColumnSpec", 2},
      {"v1.FeatureSpec", 4}, {"v1.DerivedColumn", 4}, {"v1.FeatureMap", 5}, {"v1.Polynomial", 1},
      {"v1.GaussianBasis", 2}, {"v1.GaussianCenter", 2}, {"v1.BagOfWords", 3}, {"v1.LossSpec", 6},
      {"v1.PenaltySpec", 2}, {"v1.SolverSpec", 6}, {"v1.ValidationSpec", 6}, {"v1.Decision", 2},
      {"v1.Cost", 3}, {"v1.Task", 2}, {"v1.ColumnType", 5}, {"v1.UnseenLevels", 2},
      {"v1.DateOrder", 3}, {"v1.DecimalMark", 2}, {"v1.Operation", 5}, {"v1.TermWeighting", 3},
      {"v1.Loss", 6}, {"v1.Multiclass", 2}, {"v1.Solver", 2}, {"v1.ValidationMethod", 3}};
  // clang-format on
  const auto last = kLastNumbers.find(type.substr(sizeof("linserve")));
  return last != kLastNumbers.end() && number <= last->second;
}

// Whether format 1 lacks a field that is set, or its enum value. It has no repeated enums.
bool IsNew(const google::protobuf::Message& message, const Field& field) {
  return !InFormat1(field.containing_type()->full_name(), field.number()) ||
         (field.enum_type() != nullptr &&
          !InFormat1(field.enum_type()->full_name(),
                     message.GetReflection()->GetEnumValue(message, &field)));
}

std::vector<const Field*> FieldsSetIn(const google::protobuf::Message& message) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

bool HoldsMessages(const Field& field) {
  return field.message_type() != nullptr && !field.is_map();
}

bool PredictsWithNewFields(const google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  return std::ranges::any_of(FieldsSetIn(message), [&](const Field* field) {
    if (OnlyDescribes(*field)) return false;
    if (IsNew(message, *field)) return true;
    if (!HoldsMessages(*field)) return false;
    if (!field->is_repeated()) return PredictsWithNewFields(reflection.GetMessage(message, field));
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      if (PredictsWithNewFields(reflection.GetRepeatedMessage(message, field, i))) return true;
    }
    return false;
  });
}

void ClearNewFields(google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  for (const Field* field : FieldsSetIn(message)) {
    if (IsNew(message, *field)) {
      reflection.ClearField(&message, field);
    } else if (HoldsMessages(*field) && !field->is_repeated()) {
      ClearNewFields(*reflection.MutableMessage(&message, field));
    } else if (HoldsMessages(*field)) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        ClearNewFields(*reflection.MutableRepeatedMessage(&message, field, i));
      }
    }
  }
}

uint32_t TokenizerNeeded(const storage::v1::Model& model) {
  uint32_t version = 0;
  for (const storage::v1::FeatureMap& map : model.features().maps()) {
    version = std::max(
        {version, map.bag_of_words().tokenizer_version(), map.word_vectors().tokenizer_version()});
  }
  return version;
}

bool NeedsFormat3(const storage::v1::Model& model) {
  const v1::Spec& spec = model.info().spec();
  const auto is_scaled = [](const auto& table) {
    return table.spread_size() > 0 || table.has_later();
  };
  return model.time_zones_size() > 0 || !spec.inputs().time_zone().empty() ||
         spec.absorb_columns_size() > 0 || spec.loss().kind() == v1::LOSS_BINOMIAL ||
         spec.loss().kind() == v1::LOSS_NEGATIVE_BINOMIAL ||
         std::ranges::any_of(model.residual_quantiles(), is_scaled);
}

}  // namespace

uint32_t LeastFormat(const storage::v1::Model& model) {
  if (NeedsFormat3(model)) return 3;
  return PredictsWithNewFields(model) || TokenizerNeeded(model) > 1 ? 2 : 1;
}

void HideNewSpecFields(storage::v1::Model& model) {
  if (LeastFormat(model) > 1) return;
  v1::Spec& spec = *model.mutable_info()->mutable_spec();
  v1::Spec whole = spec;
  ClearNewFields(spec);
  if (spec.ByteSizeLong() != whole.ByteSizeLong()) *model.mutable_whole_spec() = std::move(whole);
}

void RestoreNewSpecFields(storage::v1::Model& model) {
  if (!model.has_whole_spec() || !CheckKnownFields(model.whole_spec(), "").ok()) return;
  model.mutable_info()->mutable_spec()->Swap(model.mutable_whole_spec());
  model.clear_whole_spec();
}

absl::Status CheckUnderstood(const storage::v1::Model& model) {
  RETURN_IF_ERROR(CheckKnownFields(model.info().spec(), "spec"));
  RETURN_IF_ERROR(CheckKnownFields(model.features(), "features"));
  if (TokenizerNeeded(model) <= kTokenizerVersion) return absl::OkStatus();
  return InvalidArgument("it needs tokeniser version {}, and this server has version {}",
                         TokenizerNeeded(model), kTokenizerVersion);
}

}  // namespace linserve::server
