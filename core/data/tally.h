#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/data/levels.h"
#include "core/data/table.h"

namespace linserve {

// Distinct strings in the order of their bytes, each with an amount.
using Tally = std::vector<std::pair<std::string, double>>;

Tally TallyOf(const Levels& levels);
// Adds the amounts of equal strings.
void MergeTallies(Tally& tally, Tally other);
// Whether a tally from outside is in order, with finite amounts above zero.
bool IsSound(const Tally& tally);
// One row for each string.
Strings CellsOf(const Tally& tally);

}  // namespace linserve
