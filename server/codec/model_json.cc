#include "server/codec/model_json.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include "core/data/spelling.h"
#include "linserve/storage/v1/model.pb.h"
#include "server/codec/feature_codec.h"
#include "server/codec/model_format.h"
#include "server/codec/model_seal.h"
#include "server/codec/repeated.h"

namespace linserve::server {
namespace {

using NumberList = google::protobuf::RepeatedField<double>;
using NameList = google::protobuf::RepeatedPtrField<std::string>;

std::string_view JsonText(std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  while (!file.empty() && absl::ascii_isspace(file.front())) file.remove_prefix(1);
  return file;
}

bool BeginsAsJson(std::string_view file) { return JsonText(file).starts_with('{'); }

absl::Status CheckDistinct(const NameList& names, std::string_view field) {
  absl::flat_hash_set<std::string_view, std::hash<std::string_view>> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) return InvalidArgument("{} has {} twice", field, Quoted(name));
  }
  return absl::OkStatus();
}

// Other languages write 1.0 where a model has 1.
absl::Status RespellAsNumbers(NameList& names, std::string_view field) {
  for (std::string& name : names) {
    if (!std::isfinite(ParseNumber(name).value_or(NAN))) {
      return InvalidArgument("{} is marked as numeric, but has {}", field, Quoted(name));
    }
    name = ShortestForm(name);
  }
  return absl::OkStatus();
}

// An absent list gets `count` times the same value.
absl::Status CompleteList(NumberList& list, std::string_view field, size_t count, double value) {
  if (list.empty()) Fill(std::vector<double>(count, value), &list);
  if (static_cast<size_t>(list.size()) != count) {
    return InvalidArgument("{} has {} entries, but needs {}", field, list.size(), count);
  }
  if (std::ranges::all_of(list, [](double x) { return std::isfinite(x); })) return absl::OkStatus();
  return InvalidArgument("{} has an entry that is not finite", field);
}

absl::Status CompleteColumns(storage::v1::Model& model) {
  storage::v1::FeatureSet& features = *model.mutable_features();
  const auto& inputs = model.info().schema().inputs();
  if (inputs.empty()) return InvalidArgument("info.schema.inputs is empty");
  for (const v1::InputColumn& input : inputs) {
    if (input.name().empty() || input.type() == v1::COLUMN_TYPE_UNSPECIFIED) {
      return InvalidArgument("each of info.schema.inputs needs a name and a type");
    }
  }
  if (features.columns().empty()) {
    for (const v1::InputColumn& input : inputs) features.add_columns(input.name());
  }
  return CheckDistinct(features.columns(), "the list of columns");
}

absl::Status CompleteLevels(storage::v1::FeatureMap& map, v1::Schema& schema,
                            const Limits& limits) {
  if (!map.has_one_hot() || map.columns_size() != 1 ||
      map.columns(0) >= static_cast<size_t>(schema.inputs_size())) {
    return absl::OkStatus();  // DecodeFeatures judges the columns
  }
  v1::InputColumn& input = *schema.mutable_inputs(static_cast<int>(map.columns(0)));
  NameList& levels = *map.mutable_one_hot()->mutable_levels();
  const std::string field = "the one_hot map of " + Quoted(input.name());
  if (static_cast<size_t>(levels.size()) > limits.levels) {
    return ResourceExhausted("{} has {} levels, and --max-levels allows {}", field, levels.size(),
                             limits.levels);
  }
  if (input.numeric_levels()) RETURN_IF_ERROR(RespellAsNumbers(levels, field));
  if (input.level_count() == 0) input.set_level_count(levels.size());
  return CheckDistinct(levels, field);
}

absl::Status CompleteClasses(v1::ModelInfo& info, const Limits& limits) {
  NameList& classes = *info.mutable_schema()->mutable_classes();
  if (static_cast<size_t>(classes.size()) > limits.classes) {
    return ResourceExhausted("it has {} classes, and --max-classes allows {}", classes.size(),
                             limits.classes);
  }
  const bool numeric = info.schema().numeric_classes();
  if (numeric) RETURN_IF_ERROR(RespellAsNumbers(classes, "info.schema.classes"));
  const auto before = [numeric](const std::string& a, const std::string& b) {
    return numeric ? ParseNumber(a) < ParseNumber(b) : a < b;
  };
  if (!std::is_sorted(classes.begin(), classes.end(), before)) {
    return InvalidArgument("info.schema.classes must be sorted by {}", numeric ? "value" : "bytes");
  }
  return CheckDistinct(classes, "info.schema.classes");
}

// The intercepts restate the offsets, so the two must agree.
absl::Status CompleteIntercepts(storage::v1::Model& model) {
  // Far above the rounding of either sum, and far below a deliberate change.
  constexpr double kTolerance = 1e-6;
  const int outputs = model.offsets_size();
  const bool given = !model.intercepts().empty();
  for (int k = 0; k < outputs; ++k) {
    double intercept = model.offsets(k);
    double size = std::abs(intercept);
    for (int j = 0; j < model.centers_size(); ++j) {
      const double term = model.weights(j * outputs + k) * model.centers(j);
      intercept -= term;
      size += std::abs(term);
    }
    if (!given) {
      model.add_intercepts(intercept);
    } else if (model.intercepts_size() != outputs ||
               (std::isfinite(size) &&
                !(std::abs(model.intercepts(k) - intercept) <= kTolerance * size))) {
      return InvalidArgument(
          "intercepts does not follow from offsets, weights and centers; leave it out");
    }
  }
  return absl::OkStatus();
}

absl::Status CompleteCoefficients(storage::v1::Model& model, const Limits& limits) {
  ASSIGN_OR_RETURN(const FeatureSet maps,
                   DecodeFeatures(model.features(), DecodeInputs(model.info().schema())));
  const size_t features = maps.width();
  const size_t outputs = model.offsets_size();
  if (features > limits.features) {
    return ResourceExhausted("it has {} features, and --max-features allows {}", features,
                             limits.features);
  }
  if (outputs == 0) return InvalidArgument("offsets is empty, but needs one entry an output");
  if (static_cast<size_t>(model.weights_size()) != features * outputs) {
    return InvalidArgument("weights has {} entries, but {} features and {} offsets need {}",
                           model.weights_size(), features, outputs, features * outputs);
  }
  RETURN_IF_ERROR(CompleteList(*model.mutable_weights(), "weights", features * outputs, 0));
  RETURN_IF_ERROR(CompleteList(*model.mutable_offsets(), "offsets", outputs, 0));
  RETURN_IF_ERROR(CompleteList(*model.mutable_centers(), "centers", features, 0));
  if (model.means().empty()) *model.mutable_means() = model.centers();
  RETURN_IF_ERROR(CompleteList(*model.mutable_means(), "means", features, 0));
  RETURN_IF_ERROR(CompleteList(*model.mutable_deviations(), "deviations", features, 1));
  RETURN_IF_ERROR(CompleteIntercepts(model));
  if (const int classes = model.info().schema().classes_size(); classes > 0) {
    return CompleteList(*model.mutable_baseline(), "baseline", classes, 1.0 / classes);
  }
  if (model.baseline().empty()) *model.mutable_baseline() = model.offsets();
  return CompleteList(*model.mutable_baseline(), "baseline", outputs, 0);
}

// Fills in what a writer may leave out, and checks what training never gets wrong.
absl::Status CompleteModel(storage::v1::Model& model, const Limits& limits) {
  v1::ModelInfo& info = *model.mutable_info();
  if (!info.has_create_time()) {
    *info.mutable_create_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  }
  if (!info.has_summary()) {
    info.mutable_summary()->set_solver("imported");
    info.mutable_summary()->set_converged(true);
    info.mutable_summary()->mutable_no_inference()->set_cause("the model was fitted elsewhere");
  }
  if (info.spec().targets().empty() || info.spec().task() == v1::TASK_UNSPECIFIED ||
      info.spec().loss().kind() == v1::LOSS_UNSPECIFIED) {
    return InvalidArgument("info.spec needs targets, task and loss.kind");
  }
  RETURN_IF_ERROR(CheckDistinct(info.spec().targets(), "info.spec.targets"));
  RETURN_IF_ERROR(CompleteClasses(info, limits));
  RETURN_IF_ERROR(CompleteColumns(model));
  for (storage::v1::FeatureMap& map : *model.mutable_features()->mutable_maps()) {
    RETURN_IF_ERROR(CompleteLevels(map, *info.mutable_schema(), limits));
    RETURN_IF_ERROR(CheckDistinct(map.bag_of_words().terms(), "a bag_of_words map"));
  }
  return CompleteCoefficients(model, limits);
}

// These fields follow from the others. A writer who disagrees has misread the form, and would get
// other predictions than intended.
absl::Status CheckRestated(const storage::v1::PortableModel& document, const Model& model) {
  const v1::Schema& schema = document.model().info().schema();
  if (!schema.outputs().empty() && ToVector(schema.outputs()) != model.OutputNames()) {
    return InvalidArgument("info.schema.outputs must be {}", QuotedList(model.OutputNames()));
  }
  if (schema.has_probabilities() && !model.HasProbabilities()) {
    return InvalidArgument("info.schema.has_probabilities is set, but the loss gives none");
  }
  for (const size_t count : {static_cast<size_t>(schema.feature_count()),
                             static_cast<size_t>(document.feature_names_size())}) {
    if (count == 0 || count == model.feature_count()) continue;
    return InvalidArgument("feature_count or feature_names has {} features, but the maps make {}",
                           count, model.feature_count());
  }
  return absl::OkStatus();
}

absl::StatusOr<StoredModel> DecodeModelJson(std::string_view json, const Limits& limits) {
  storage::v1::PortableModel document;
  const auto parsed =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &document);
  if (!parsed.ok()) return InvalidArgument("{}", std::string(parsed.message()));
  if (document.format() == 0 || document.format() > kModelFormat) {
    return InvalidArgument("its format is {}, and this server reads formats 1 to {}",
                           document.format(), kModelFormat);
  }
  RETURN_IF_ERROR(CheckUnderstood(document.model()));
  storage::v1::Model completed = document.model();
  RETURN_IF_ERROR(CompleteModel(completed, limits));
  ASSIGN_OR_RETURN(StoredModel stored, DecodeStored(completed));
  RETURN_IF_ERROR(CheckRestated(document, stored.model));
  if (WasEdited(document, stored.model)) ForgetTraining(stored);
  return stored;
}

}  // namespace

// In JSON the two bytes "0," become a weight with three more numbers beside it, and a brace or a
// string becomes an object.
size_t ImportBytes(std::string_view file) {
  constexpr size_t kCopies = 4;  // parsed, grown by doubling, completed and decoded
  constexpr size_t kObjectBytes = 128;
  if (!BeginsAsJson(file)) return ModelCodingBytes(file);
  const auto count = [file](char c) { return static_cast<size_t>(std::ranges::count(file, c)); };
  return kCopies * (file.size() + 4 * sizeof(double) * count(',')) +
         kObjectBytes * (4 * count('{') + count('"') + count('\''));
}

absl::StatusOr<StoredModel> DecodeImport(std::string_view file, std::string_view subject,
                                         const Limits& limits) {
  if (!BeginsAsJson(file)) {
    absl::StatusOr<StoredModel> stored = DecodeModelFile(file, subject);
    // The damage is in the caller's input, not in anything that the server holds.
    if (!absl::IsDataLoss(stored.status())) return stored;
    return absl::InvalidArgumentError(stored.status().message());
  }
  absl::StatusOr<StoredModel> stored = DecodeModelJson(JsonText(file), limits);
  if (stored.ok()) return stored;
  return absl::Status(stored.status().code(),
                      fmt::format("{} cannot be used as a model: {}", subject,
                                  std::string(stored.status().message())));
}

}  // namespace linserve::server
