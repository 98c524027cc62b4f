#pragma once

#include <string>
#include <vector>

#include "core/data/table.h"
#include "core/linalg/matrix.h"
#include "core/model/model.h"
#include "core/train/train.h"

namespace linserve {

Column NumberColumn(const std::string& name, const Vector& values);
// Levels "a", "b" and so on, for the codes 0, 1 and so on.
Column LevelColumn(const std::string& name, const Vector& codes);

// These fail the test if the core refuses.
Table TableOf(const std::vector<Column>& columns);
Model Fitted(const std::vector<Column>& columns, const Spec& spec);
Vector ScoresOf(const Model& model, const std::vector<Column>& columns);

// The target is "y".
Spec SpecAt(std::vector<double> lambdas, LossKind loss = LossKind::kUnspecified);

// The message of the model's warning of this kind, or empty.
std::string WarningText(const Model& model, WarningReason reason);

}  // namespace linserve
