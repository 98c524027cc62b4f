#include "core/model/student_t.h"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>

namespace linserve {
namespace {

namespace policies = boost::math::policies;

// Errors give NaN or infinity rather than an exception.
using QuietStudentT = boost::math::students_t_distribution<
    double, policies::policy<policies::domain_error<policies::ignore_error>,
                             policies::overflow_error<policies::ignore_error>,
                             policies::pole_error<policies::ignore_error>,
                             policies::rounding_error<policies::ignore_error>,
                             policies::evaluation_error<policies::ignore_error>>>;

}  // namespace

double TwoSidedPValue(double t, double degrees_of_freedom) {
  return 2 * cdf(QuietStudentT(degrees_of_freedom), -std::abs(t));
}

double CriticalValue(double level, double degrees_of_freedom) {
  return -quantile(QuietStudentT(degrees_of_freedom), (1 - level) / 2);
}

}  // namespace linserve
