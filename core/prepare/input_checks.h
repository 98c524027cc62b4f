#pragma once

#include "core/base/status.h"
#include "core/model/spec.h"

namespace linserve {

// The checks of a spec's targets, inputs, features and decision that need no data.
absl::Status CheckInputsAndFeatures(const Spec& spec);

}  // namespace linserve
