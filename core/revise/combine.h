#pragma once

#include <string>

#include "core/model/model.h"

namespace linserve {

// The model whose prediction of `target` is the product of two models' predictions. Each has one
// target, and the log link or a log target. Terms over the same columns become one.
absl::StatusOr<Model> Combine(const Model& first, const Model& second, const std::string& target);

}  // namespace linserve
