#pragma once

#include "core/base/status.h"
#include "core/model/spec.h"
#include "linserve/v1/spec.pb.h"

namespace linserve::server {

// Refuses fields and enum values that this server does not know.
absl::StatusOr<Spec> DecodeSpec(const v1::Spec& message);
void EncodeSpec(const Spec& spec, v1::Spec* message);

Decision DecodeDecision(const v1::Decision& message);

}  // namespace linserve::server
