#include "server/codec/model_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <absl/strings/escaping.h>

#include "linserve/storage/v1/model.pb.h"
#include "server/codec/feature_codec.h"
#include "server/codec/model_format.h"
#include "server/codec/model_seal.h"
#include "server/codec/repeated.h"
#include "server/codec/sha256.h"
#include "server/codec/statistics_codec.h"
#include "server/codec/steady_text.h"
#include "server/codec/wire_census.h"
#include "server/codec/zone_codec.h"

namespace linserve::server {
namespace {

constexpr std::string_view kMagic = "LINSERVE";
constexpr size_t kFormatAt = 8;
constexpr size_t kDigestAt = 12;
constexpr size_t kMessageAt = kModelHeadBytes;

void EncodeStored(const Model& model, const Provenance& provenance, storage::v1::Model* message) {
  EncodeModelInfo(model, provenance, message->mutable_info());
  EncodeZones(model.schema, message->mutable_time_zones());
  EncodeFeatures(model.features, message->mutable_features());
  Fill(model.centers, message->mutable_centers());
  Fill(model.deviations, message->mutable_deviations());
  Fill(model.means, message->mutable_means());
  Fill(model.coefficients, message->mutable_weights());
  Fill(model.centered_intercepts, message->mutable_offsets());
  FieldCopy::Encode(model, message);
}

void EncodeCurvature(const Curvature& curvature, storage::v1::Curvature* message) {
  message->set_weight(curvature.weight);
  Fill(curvature.scales, message->mutable_scales());
  Fill(curvature.means, message->mutable_means());
  message->set_whole(curvature.whole);
  Fill(curvature.blocks, message->mutable_blocks());
}

absl::Status Damaged(std::string_view subject, std::string_view cause) {
  return absl::DataLossError(fmt::format("{} is damaged: {}", subject, cause));
}

absl::Status Newer(std::string_view subject, std::string_view cause) {
  return absl::FailedPreconditionError(
      fmt::format("{} is newer than this server, so upgrade linserve: {}", subject, cause));
}

}  // namespace

absl::StatusOr<StoredModel> DecodeStored(const storage::v1::Model& message) {
  StoredModel stored;
  Model& model = stored.model;
  RETURN_IF_ERROR(DecodeModelInfo(message.info(), &model, &stored.provenance));
  RETURN_IF_ERROR(DecodeZones(message.time_zones(), message.info().schema(), &model.schema));
  ASSIGN_OR_RETURN(model.features, DecodeFeatures(message.features(), model.schema));
  model.centers = ToVector(message.centers());
  model.deviations = ToVector(message.deviations());
  model.means = ToVector(message.means());
  model.coefficients = ToVector(message.weights());
  model.centered_intercepts = ToVector(message.offsets());
  model = FieldCopy::Decode(message, std::move(model));
  model.row_hashes = ToVector(message.row_hashes());
  if (const storage::v1::Curvature& curvature = message.curvature(); message.has_curvature()) {
    model.curvature = {.weight = curvature.weight(),
                       .scales = ToVector(curvature.scales()),
                       .means = ToVector(curvature.means()),
                       .whole = curvature.whole(),
                       .blocks = ToVector(curvature.blocks())};
  }
  RETURN_IF_ERROR(model.Check());
  return stored;
}

absl::StatusOr<std::string> EncodeModelFile(const StoredModel& stored) {
  storage::v1::Model message;
  EncodeStored(stored.model, stored.provenance, &message);
  Fill(stored.model.row_hashes, message.mutable_row_hashes());
  if (stored.model.curvature) EncodeCurvature(*stored.model.curvature, message.mutable_curvature());
  if (const size_t bytes = kMessageAt + message.ByteSizeLong(); bytes > kLargestModelFile) {
    return ResourceExhausted("the model takes {} bytes, and the registry holds {} a version", bytes,
                             kLargestModelFile);
  }
  std::string file(kMagic);
  file.resize(kMessageAt);
  std::memcpy(&file[kFormatAt], &kModelFormat, sizeof(kModelFormat));
  AppendSteadyBytes(message, &file);
  Sha256::Of(std::string_view(file).substr(kMessageAt))
      .copy(&file[kDigestAt], kMessageAt - kDigestAt);
  return file;
}

absl::StatusOr<std::string> EncodeModelJson(const Model& model, const Provenance& provenance) {
  storage::v1::PortableModel message;
  Fill(model.features.Names(), message.mutable_feature_names());
  EncodeStored(model, provenance, message.mutable_model());
  message.set_format(kModelFormat);
  message.set_seal(SealOf(message.model()));
  return SteadyJson(message, JsonKeys::kAsInProto);
}

absl::StatusOr<StoredModel> DecodeModelFile(std::string_view file, std::string_view subject) {
  if (file.size() < kMessageAt || !file.starts_with(kMagic)) {
    return Damaged(subject, "it does not begin as a linserve model does");
  }
  uint32_t format = 0;
  std::memcpy(&format, &file[kFormatAt], sizeof(format));
  if (format > kModelFormat) {
    return Newer(subject, fmt::format("it is in format {}, and this server reads up to format {}",
                                      format, kModelFormat));
  }
  const std::string_view body = file.substr(kMessageAt);
  if (format == 0 || Sha256::Of(body) != file.substr(kDigestAt, kMessageAt - kDigestAt)) {
    return Damaged(subject, "its checksum does not match");
  }
  storage::v1::Model message;
  if (file.size() > kLargestModelFile ||
      !message.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
    return Damaged(subject, "its contents cannot be parsed");
  }
  RestoreNewSpecFields(message);
  if (const absl::Status known = CheckUnderstood(message); !known.ok()) {
    return Newer(subject, std::string(known.message()));
  }
  absl::StatusOr<StoredModel> stored = DecodeStored(message);
  if (!stored.ok()) return Damaged(subject, std::string(stored.status().message()));
  return stored;
}

std::string ModelFileDigest(std::string_view file) {
  constexpr size_t kBytes = 12;
  return absl::BytesToHexString(std::string(file.substr(std::min(kDigestAt, file.size()), kBytes)));
}

size_t LoadedModelBytes(std::string_view file) {
  const WireCensus census =
      CountWire(*storage::v1::Model::descriptor(), file.substr(std::min(kMessageAt, file.size())));
  // A level or term is a std::string and an entry in each of its vocabulary's two indexes.
  return census.bytes + 96 * (census.strings + census.messages) + 8 * census.integers;
}

size_t ModelCodingBytes(std::string_view file) { return file.size() + 2 * LoadedModelBytes(file); }

}  // namespace linserve::server
