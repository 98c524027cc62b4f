#pragma once

namespace linserve {

// Infinite degrees of freedom mean the normal distribution.

// P(|T| > |t|).
double TwoSidedPValue(double t, double degrees_of_freedom);

// The t for which P(|T| < t) is `level`, which lies strictly between 0 and 1.
double CriticalValue(double level, double degrees_of_freedom);

}  // namespace linserve
