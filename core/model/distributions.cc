#include "core/model/distributions.h"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>

namespace linserve {
namespace {

namespace policies = boost::math::policies;

// Errors give NaN or infinity rather than an exception.
using Quiet = policies::policy<policies::domain_error<policies::ignore_error>,
                               policies::overflow_error<policies::ignore_error>,
                               policies::pole_error<policies::ignore_error>,
                               policies::rounding_error<policies::ignore_error>,
                               policies::evaluation_error<policies::ignore_error>>;
using QuietDouble = policies::normalise<Quiet, policies::promote_double<false>>::type;
using QuietStudentT = boost::math::students_t_distribution<double, Quiet>;

}  // namespace

double TwoSidedPValue(double t, double degrees_of_freedom) {
  return 2 * cdf(QuietStudentT(degrees_of_freedom), -std::abs(t));
}

double CriticalValue(double level, double degrees_of_freedom) {
  return -quantile(QuietStudentT(degrees_of_freedom), (1 - level) / 2);
}

double FTestPValue(double f, double numerator, double denominator) {
  if (std::isinf(denominator))
    return boost::math::gamma_q(numerator / 2, numerator * f / 2, Quiet());
  return boost::math::ibeta(denominator / 2, numerator / 2,
                            denominator / (denominator + numerator * f), Quiet());
}

double Digamma(double x) { return boost::math::digamma(x, QuietDouble()); }

double Trigamma(double x) { return boost::math::trigamma(x, QuietDouble()); }

double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

}  // namespace linserve
