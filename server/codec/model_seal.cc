#include "server/codec/model_seal.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include <absl/time/clock.h>
#include <google/protobuf/descriptor.h>

#include "core/model/effects.h"
#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

using google::protobuf::FieldDescriptor;

std::string DigestOf(const google::protobuf::Message& message);

// Serialised bytes would not do: JSON writers drop the sign of a zero, and reorder a map's entries.
void AddField(const google::protobuf::Message& message, const FieldDescriptor* field,
              Sha256& hash) {
  const google::protobuf::Reflection& r = *message.GetReflection();
  const bool list = field->is_repeated();
  std::vector<std::string> parts;
  for (int i = 0, count = list ? r.FieldSize(message, field) : 1; i < count; ++i) {
    // NOLINTNEXTLINE(bugprone-macro-parentheses): `Type` is a part of a name.
#define VALUE(Type) (list ? r.GetRepeated##Type(message, field, i) : r.Get##Type(message, field))
    double number = 0;
    switch (field->cpp_type()) {
      // clang-format off
      case FieldDescriptor::CPPTYPE_MESSAGE: parts.push_back(DigestOf(VALUE(Message))); continue;
      case FieldDescriptor::CPPTYPE_STRING: parts.push_back(VALUE(String)); continue;
      case FieldDescriptor::CPPTYPE_DOUBLE: number = VALUE(Double); break;
      case FieldDescriptor::CPPTYPE_FLOAT: number = VALUE(Float); break;
      case FieldDescriptor::CPPTYPE_INT32: number = VALUE(Int32); break;
      case FieldDescriptor::CPPTYPE_UINT32: number = VALUE(UInt32); break;
      case FieldDescriptor::CPPTYPE_INT64: number = static_cast<double>(VALUE(Int64)); break;
      case FieldDescriptor::CPPTYPE_UINT64: number = static_cast<double>(VALUE(UInt64)); break;
      case FieldDescriptor::CPPTYPE_BOOL: number = VALUE(Bool); break;
      case FieldDescriptor::CPPTYPE_ENUM: number = VALUE(EnumValue); break;
        // clang-format on
    }
#undef VALUE
    if (number == 0 && !list && !field->has_presence()) return;
    hash.AddNumber(std::bit_cast<uint64_t>(number + 0.0));
  }
  if (field->is_map()) std::ranges::sort(parts);
  for (const std::string& part : parts) hash.AddArray(part);
  hash.AddNumber(field->number());
}

std::string DigestOf(const google::protobuf::Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  Sha256 hash;
  for (const FieldDescriptor* field : fields) AddField(message, field, hash);
  return hash.Finish();
}

// Earlier releases sealed nothing, but their documents restate the numbers in two places.
bool RestatesItsNumbers(const storage::v1::Model& written, const Model& model) {
  const auto agree = [](const TermImportance& a, const TermImportance& b) {
    return std::abs(a.importance - b.importance) <= 1e-9 * a.importance;
  };
  return !written.intercepts().empty() &&
         (model.summary.terms.empty() ||
          std::ranges::equal(model.summary.terms, RankTerms(model), agree));
}

}  // namespace

std::string SealOf(const storage::v1::Model& model) {
  Sha256 hash;
  hash.AddArray(DigestOf(model.info().spec()));
  hash.AddArray(DigestOf(model.info().schema()));
  for (const char* name :
       {"features", "centers", "weights", "offsets", "calibration", "smearing"}) {
    AddField(model, storage::v1::Model::descriptor()->FindFieldByName(name), hash);
  }
  return hash.FinishHex();
}

bool WasEdited(const storage::v1::PortableModel& document, const Model& model) {
  if (!document.seal().empty()) return document.seal() != SealOf(document.model());
  return document.model().info().has_summary() && !RestatesItsNumbers(document.model(), model);
}

void ForgetTraining(StoredModel& stored) {
  Model& model = stored.model;
  Spec& spec = model.spec;
  spec.features = {.intercept = spec.features.intercept};
  spec.penalty = {};
  spec.solver = {};
  spec.validation = {};
  spec.inference = {.weights_are = spec.inference.weights_are};
  model.summary = {.solver = "imported after an edit",
                   .converged = true,
                   .no_inference = {.cause = "the model was edited after its fit"}};
  model.warnings.clear();
  model.uncertainty.reset();
  model.residual_quantiles.clear();
  model.weighted_quantiles.clear();
  model.largest_rates.clear();
  model.term_spreads.clear();
  model.path.clear();
  model.drift_baseline.reset();
  model.row_hashes.clear();
  model.curvature.reset();
  stored.provenance = {.create_micros = absl::ToUnixMicros(absl::Now()),
                       .tags = std::move(stored.provenance.tags),
                       .trained_on_log = std::move(stored.provenance.trained_on_log)};
}

}  // namespace linserve::server
