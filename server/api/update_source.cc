#include "server/api/update_source.h"

#include <utility>

#include <google/protobuf/util/message_differencer.h>

#include "server/api/requests.h"
#include "server/api/spec_like.h"
#include "server/codec/spec_codec.h"

namespace linserve::server {
namespace {

absl::Status CheckSpecStays(const Version& version, const v1::Spec& asked) {
  v1::Spec resolved;
  EncodeSpec(version.model.spec, &resolved);
  const auto repeats = [&](const v1::Spec& spec) {
    return google::protobuf::util::MessageDifferencer::Equivalent(WithChanges(spec, asked), spec);
  };
  if (repeats(resolved) || repeats(version.provenance.given_spec.value_or(resolved)))
    return absl::OkStatus();
  return Refusal(FaultReason::kSpec, "an update keeps the options of {}@{}, and takes no others",
                 version.id.name, version.id.number)
      .Try("train on all rows with other options");
}

}  // namespace

absl::StatusOr<std::unique_ptr<UpdateSource>> UpdateSource::Open(Backend& backend, Call& call,
                                                                 const v1::TrainRequest& request) {
  if (!request.like().empty()) return InvalidArgument("give either like or update, not both");
  auto source = std::make_unique<UpdateSource>(backend.memory);
  ASSIGN_OR_RETURN(source->version, ResolveStable(backend, call, request.update()));
  const Version& version = *source->version;
  RETURN_IF_ERROR(CheckSpecStays(version, request.spec()));
  call.EndTurn();
  RETURN_IF_ERROR(source->memory.Resize(4 * version.bytes + 2 * version.memory->bytes()));
  ASSIGN_OR_RETURN(const std::string file, backend.registry.ReadFile(version.id));
  ASSIGN_OR_RETURN(StoredModel stored, DecodeModelFile(file, "the model to update"));
  RETURN_IF_ERROR(source->memory.Resize(LoadedModelBytes(file)));
  source->model = std::move(stored.model);
  const std::optional<v1::Spec>& given = version.provenance.given_spec;
  source->options = {.forget = request.forget(),
                     .keep_lambda = given && given->penalty().lambdas_size() == 1};
  RETURN_IF_ERROR(CheckUpdate(source->model, source->options));
  return source;
}

Provenance UpdateSource::Inheritance() const {
  Provenance provenance{.tags = version->provenance.tags,
                        .given_spec = version->provenance.given_spec,
                        .updated_from = fmt::format("{}@{}", version->id.name, version->id.number),
                        .forget = options.forget,
                        .trained_on_log = version->provenance.trained_on_log};
  // Those that say how to read rows stay. The others were notes on the earlier version.
  std::erase_if(provenance.tags,
                [](const auto& tag) { return !tag.first.starts_with("linserve."); });
  return provenance;
}

}  // namespace linserve::server
