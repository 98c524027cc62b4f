#pragma once

#include <cstdint>
#include <span>

#include "core/linalg/moments.h"
#include "core/search/term_search.h"

namespace linserve::gam {

// A search's fit as feature maps with coefficients, in the units of the job's responses.
struct TableModel {
  static TableModel Of(const TermSearch& search, double target_scale);

  // The scores of rising rows of the job, from its feature maps. If `moments` is not null, it
  // gets each feature's mean and standard deviation over those rows.
  absl::StatusOr<Matrix> Scores(const Job& job, std::span<const uint32_t> rows,
                                Moments* moments = nullptr) const;

  FeatureSet features;
  Vector centers;
  Coefficients coefficients;
  Vector intercepts;  // at the centres
  uint32_t curves = 0;
  uint32_t pairs = 0;
};

}  // namespace linserve::gam
