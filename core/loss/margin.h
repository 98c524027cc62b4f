#pragma once

#include <memory>

#include "core/loss/loss.h"

namespace linserve {

// The hinge with its corner rounded off. With t = 1 - z it is 0, then t^2 / (2 width) for t from 0
// to `width`, then t - width / 2.
std::unique_ptr<Loss> SmoothedHingeLoss(double width);

}  // namespace linserve
