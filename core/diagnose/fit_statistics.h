#pragma once

#include "core/design/design.h"
#include "core/diagnose/fit_totals.h"
#include "core/model/uncertainty.h"

namespace linserve {

// The rows that an unpenalised fit rests on, and the coefficients that it spends on them.
struct SampleSize {
  double weight = 0;        // the sum of the row weights. Class weights are never observations.
  double observations = 0;  // the same, or the number of rows unless weights are frequencies
  double rank = 0;          // of one fit

  double residual_freedom() const { return observations - rank; }
};

SampleSize SampleSizeOf(const Job& job, const Design& design, const FitTotals& totals, double rank);

// Pearson's estimate of the dispersion, in the solver's units. For Huber's loss it carries his
// corrections, which make it the factor of (X'X)^-1.
double PearsonDispersion(const Family& family, const SampleSize& size, const FitTotals& totals,
                         Index which);

// Of one fit, from twice its mean loss and its dispersion in the solver's units.
FitStatistics StatisticsOf(const Job& job, const SampleSize& size, const FitTotals& totals,
                           Index which, double mean_deviance, double dispersion);

}  // namespace linserve
