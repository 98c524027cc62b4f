#pragma once

#include <vector>

#include "core/search/layout.h"
#include "core/search/recipe.h"
#include "core/validate/validator.h"

namespace linserve::gam {

// A candidate model, as each fold has fitted it.
struct Contender {
  Recipe recipe;
  std::vector<TermSum> sums;
  std::vector<FoldScores> scores;
  Eigen::ArrayXd errors;  // of each fold's held-out rows in turn
};

// Compares contenders on the rows that some folds hold out.
class Referee {
 public:
  // The arguments outlive it.
  Referee(const Job& job, const Layout& layout, const std::vector<Fold>& folds);

  // Fills in one fold's scores from its sum.
  absl::Status Score(size_t fold, Contender& contender) const;
  // Fills in the errors from the scores, under the job's link.
  void Measure(Contender& contender) const;
  double ErrorOf(const Contender& contender) const { return (shares_ * contender.errors).sum(); }
  // By how many standard errors `challenger` has the lower error.
  double Lead(const Contender& challenger, const Contender& holder) const;
  // The average of two contenders, with the recipe of `added`, and that one's share of it. Of the
  // shares that are about as good as the best, it is the nearest to a half.
  std::pair<Contender, double> Average(const Contender& base, Contender added) const;

 private:
  const Job& job_;
  const Layout& layout_;
  const std::vector<Fold>& folds_;
  Eigen::ArrayXd shares_;  // each held-out row's part of their weight
  Eigen::ArrayXd counts_;
};

}  // namespace linserve::gam
