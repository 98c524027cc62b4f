#pragma once

#include <cstdint>

#include "core/base/status.h"
#include "linserve/storage/v1/model.pb.h"

namespace linserve::server {

// The newest format of a stored model that this server reads.
inline constexpr uint32_t kModelFormat = 3;

// The least format whose readers predict the model rightly. Every field and enum value that format
// 1 lacks needs format 2, unless model_format.cc lists it as one that no prediction depends on.
// Format 3 is for time zones, absorbed columns, the binomial losses, and prediction intervals
// that an earlier reader would get wrong.
uint32_t LeastFormat(const storage::v1::Model& model);

// Readers refuse a spec with fields that they do not know. So where the spec has new fields that
// leave the format alone, it moves to `whole_spec`, and `info.spec` keeps the rest.
void HideNewSpecFields(storage::v1::Model& model);
// The reverse, unless this server does not know those fields either.
void RestoreNewSpecFields(storage::v1::Model& model);

// Refuses a model whose spec or feature maps hold anything that this server does not know.
absl::Status CheckUnderstood(const storage::v1::Model& model);

}  // namespace linserve::server
