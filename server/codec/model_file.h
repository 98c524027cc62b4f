#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/model/model.h"
#include "server/codec/model_codec.h"

namespace linserve::storage::v1 {
class Model;
}  // namespace linserve::storage::v1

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

// Checks that the parts fit together.
absl::StatusOr<StoredModel> DecodeStored(const storage::v1::Model& message);

// Safe on any bytes. What needs a newer server is kFailedPrecondition, and any other fault is
// kDataLoss. The message begins with `subject`.
absl::StatusOr<StoredModel> DecodeModelFile(std::string_view file, std::string_view subject);

// These three are safe on any bytes too.
// The start of the checksum that a file's head declares, in hexadecimal.
std::string ModelFileDigest(std::string_view file);
// About the memory that the file's model takes.
size_t LoadedModelBytes(std::string_view file);
// The same at the peak of encoding or decoding it, with the file itself.
size_t ModelCodingBytes(std::string_view file);

// The bytes before the message: the magic, the format and the checksum.
inline constexpr size_t kModelHeadBytes = 44;

}  // namespace linserve::server
