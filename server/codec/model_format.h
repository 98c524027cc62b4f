#pragma once

#include <cstdint>

#include "core/base/status.h"
#include "linserve/storage/v1/model.pb.h"

namespace linserve::server {

// The format that this server writes, and the newest that it reads.
inline constexpr uint32_t kModelFormat = 3;

// A model of format 1 may keep its spec in `whole_spec`, and only a part of it in `info.spec`. This
// puts the whole in its place.
void RestoreNewSpecFields(storage::v1::Model& model);

// Refuses a model whose spec or feature maps hold anything that this server does not know.
absl::Status CheckUnderstood(const storage::v1::Model& model);

}  // namespace linserve::server
