#pragma once

#include <cstdint>
#include <span>

#include "core/linalg/moments.h"
#include "core/search/layout.h"
#include "core/search/term_sum.h"

namespace linserve::gam {

// A sum of terms as feature maps with coefficients, in the units of the job's responses.
struct TableModel {
  // Sums over rows, for a finished model.
  struct Totals {
    Moments moments;
    Matrix levels;  // as FitTotals has them
  };

  static TableModel Of(const Job& job, const Layout& layout, TermSum sum);

  // The scores of rising rows of the job. It fills `totals`, unless that is null.
  absl::StatusOr<Matrix> Scores(const Job& job, std::span<const uint32_t> rows,
                                Totals* totals = nullptr) const;

  FeatureSet features;
  Vector centers;
  Coefficients coefficients;
  Vector intercepts;  // at the centres
};

}  // namespace linserve::gam
