#pragma once

#include <vector>

#include "server/api/methods.h"

namespace linserve::server {

inline constexpr const char* kInferenceServiceName = "inference.GRPCInferenceService";

// Adds every call of the Open Inference Protocol.
void AddInferenceMethods(Backend& backend, std::vector<Method>& methods);

}  // namespace linserve::server
