#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/search/layout.h"
#include "core/search/term_sum.h"
#include "core/smooth/row_loss.h"

namespace linserve::gam {

// The rows of a fit that moves in many small steps from a first model, and that held-out rows stop.
struct StagewiseRows {
  // Takes up to `max_rows` of `training`. Without `held` rows nothing stops the fit.
  static absl::StatusOr<StagewiseRows> Of(const Job& job, const Layout& layout,
                                          const TermSum& start, std::span<const uint32_t> training,
                                          std::span<const uint32_t> held, size_t max_rows);

  // Records the error of the held-out rows' scores after so many steps. Returns whether it is the
  // least so far.
  bool Record(size_t steps, const ConstBlock& held_scores);
  // Whether the least error lies so far back that no better one is likely.
  bool Stalled(size_t steps, size_t patience) const {
    return held() > 0 && steps > best_steps + best_steps / 4 + patience;
  }
  Index training() const { return loss.rows(); }
  Index held() const { return scores.rows() - training(); }

  const Job& job;
  std::vector<uint32_t> rows;  // the training rows in random order, and then the held-out ones
  RowLoss loss;                // of the training rows
  Matrix scores;               // of all the rows, as the loss takes them
  size_t best_steps = 0;
  double best_error = HUGE_VAL;
};

}  // namespace linserve::gam
