#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/model/model.h"
#include "server/codec/model_codec.h"

namespace linserve::server {

// proto/linserve/storage/v1/model.proto describes the bytes, and model_format.h their versions.

// SQLite and PostgreSQL both hold a little more than this in one value.
inline constexpr size_t kLargestModelFile = 990'000'000;

struct StoredModel {
  Model model;
  Provenance provenance;
};

absl::StatusOr<std::string> EncodeModelFile(const StoredModel& stored);

// The documented form for scoring without linserve.
absl::StatusOr<std::string> EncodeModelJson(const Model& model, const Provenance& provenance);

// Safe on any bytes. What needs a newer server is kFailedPrecondition, and any other fault is
// kDataLoss. The message begins with `subject`.
absl::StatusOr<StoredModel> DecodeModelFile(std::string_view file, std::string_view subject);

}  // namespace linserve::server
