#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/prepare/training_data.h"

namespace linserve {

// Finds number inputs of which a regression's target is an exact linear formula, as a total is of
// its parts, while other inputs go unused. It reads only the data, so no penalty or solver hides
// it.
std::optional<Warning> FindFormulaLeak(const TrainingData& data);

// The warning itself. `names` are quoted.
Warning FormulaLeak(const std::string& names, std::vector<std::string> columns,
                    const std::string& target);

}  // namespace linserve
