#pragma once

#include "core/design/job.h"
#include "core/model/model.h"
#include "core/validate/validator.h"

namespace linserve {

// Rows that were scored by fits to earlier ones, and how far ahead they lay. There may be none.
struct LaterRows {
  ScoredSample sample;
  LaterSpread reach;  // without its scale
};

// Gives a regression what its conformal intervals are read from, unless the rows are too few. The
// scores are in the solver's units, from fits that did not see their rows. Returns whether the
// residuals clearly differ in size: by the prediction, by an input, or on later rows.
bool TabulateResiduals(const Job& job, const ScoredSample& held_out, const LaterRows& later,
                       Model& model);

}  // namespace linserve
