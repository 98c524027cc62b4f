#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/table.h"
#include "core/linalg/matrix.h"
#include "core/model/model.h"

// Finds out whether some rows are among those that a model was trained on. The model keeps a hash
// of each of a sample of its training rows, and no cell of them.

namespace linserve {

// One hash for each of these rows, of its inputs and its targets. `inputs` is bound to a model's
// schema, and `targets` has a row for each of its rows.
std::vector<uint32_t> HashLabeledRows(const Table& inputs, const Matrix& targets,
                                      std::span<const uint32_t> rows);

// What a model that was fitted to these rows keeps as `row_hashes`.
std::vector<uint32_t> HashTrainingRows(const Model& model, const Table& inputs,
                                       const Matrix& targets, std::span<const uint32_t> rows);

// About how many of the rows with these hashes the model was trained on. It is zero unless they
// equal more of its rows than new rows would by chance, as they often do where columns have few
// values.
double CountTrainingRows(const Model& model, std::vector<uint32_t> hashes);

}  // namespace linserve
