#pragma once

#include <span>

#include "core/linalg/matrix.h"
#include "core/search/layout.h"

namespace linserve::gam {

// Whether `effects`, which two numbers have in each of `rows`, are nearly a curve of their ratio,
// and far from a curve of either alone.
bool FollowsRatio(const Cells& above, const Cells& below, std::span<const uint32_t> rows,
                  const Matrix& effects);

}  // namespace linserve::gam
