#pragma once

#include <cstdint>
#include <span>

#include "core/data/table.h"
#include "core/model/model.h"

namespace linserve {

// Gives a model the baseline of these `rows` of its bound `inputs`, or of a sample of them that
// takes bounded time. Every row counts once. `plain_means` says that the model's means are those of
// the rows without weights: the mean contributions are then exact even for a sample. A model whose
// scores overflow on its own rows gets no baseline.
void AddDriftBaseline(const Table& inputs, std::span<const uint32_t> rows, bool plain_means,
                      Model& model);

}  // namespace linserve
