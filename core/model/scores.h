#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/linalg/feature_block.h"
#include "core/model/model.h"

namespace linserve {

// Matrices here are laid out row after row.

// rows x outputs: intercepts + (features - centers) * coefficients, with `coefficients` features x
// outputs. Large inputs use every core. A row's scores do not depend on the rows beside it.
std::vector<double> LinearScores(const std::vector<FeatureBlock>& blocks, size_t rows,
                                 std::span<const double> centers,
                                 std::span<const double> coefficients,
                                 std::span<const double> intercepts);

// rows x classes, from rows x outputs. Finite wherever the scores are. Needs HasProbabilities().
std::vector<double> LogProbabilities(const Model& model, std::span<const double> scores);

// The sum over rows of weight times training loss. `targets` holds each row's class, or rows x
// targets values. Rows of weight zero are skipped.
double TotalLoss(const Model& model, std::span<const double> scores,
                 std::span<const double> targets, std::span<const double> weights);

}  // namespace linserve
