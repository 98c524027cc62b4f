#pragma once

#include <memory>
#include <span>

#include "core/design/design.h"
#include "core/validate/folds.h"

namespace linserve {

// Where the folds of a least-squares fit have the same features, one pass over each fold's held-out
// rows gives every fold's Gram matrix: it is the sum of the others'. Unlike the whole less one
// part, that sum loses no digits to a wild row. This hands those to the designs, or else does
// nothing.
void ShareGramMatrices(const Job& job, std::span<const Fold> folds,
                       std::span<const std::unique_ptr<Design>> designs);

}  // namespace linserve
