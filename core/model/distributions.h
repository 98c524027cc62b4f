#pragma once

namespace linserve {

// Infinite degrees of freedom mean the normal distribution.

// P(|T| > |t|).
double TwoSidedPValue(double t, double degrees_of_freedom);

// The t for which P(|T| < t) is `level`, which lies strictly between 0 and 1.
double CriticalValue(double level, double degrees_of_freedom);

// P(F > f) for Fisher's F. With infinite `denominator`, `numerator` times F is chi-squared.
double FTestPValue(double f, double numerator, double denominator);

// ln Gamma(x). Unlike std::lgamma, it is safe to call from several threads.
double LogGamma(double x);
// Its first and second derivatives.
double Digamma(double x);
double Trigamma(double x);

}  // namespace linserve
