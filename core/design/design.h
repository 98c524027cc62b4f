#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/design/job.h"
#include "core/features/feature_set.h"
#include "core/linalg/moments.h"
#include "core/solve/fitter.h"
#include "core/solve/problem.h"

namespace linserve {

// The coordinates that solvers work in: u = (feature - center) * scale, which is of size 1 whatever
// the user's units.
struct Coordinates {
  Moments moments;
  Vector centers;
  Vector scales;  // powers of two
  // Of each feature, on the scale that the penalty applies to: its variance, or without an
  // intercept its mean square.
  Vector variances;
  std::vector<Index> numbers;  // the features that standardising applies to
};

// For the columns of `x`. Also fills `penalty_scales`, which take a solver's weight to the scale
// that the penalty is on.
Coordinates ChooseCoordinates(const Spec& spec, const DesignMatrix& x, Moments moments,
                              Vector& penalty_scales);

// Feature maps fitted to some rows, and the problem that those rows then pose.
struct Design {
  // Makes the solver's access to the rows. It runs before `fitter` exists, and must not use it.
  using RowAccessFactory = std::function<std::unique_ptr<RowAccess>(const Design&)>;

  Design(FeatureSet fitted, Coordinates solver_coordinates, Problem posed, size_t count,
         double total, const RowAccessFactory& make_access)
      : features(std::move(fitted)),
        coordinates(std::move(solver_coordinates)),
        problem(std::move(posed)),
        rows(count),
        total_weight(total),
        fitter(problem, make_access(*this)) {}
  Design(const Design&) = delete;

  // Intercepts do not count.
  size_t NonzeroCount(const Coefficients& coefficients) const {
    return (coefficients.topRows(problem.x.features()).array() != 0).count();
  }

  FeatureSet features;
  Coordinates coordinates;
  Problem problem;
  size_t rows;
  double total_weight;
  Fitter fitter;
  MemoryClaim memory;
};

// What a design is posed from.
struct DesignRows {
  DesignMatrix unscaled;
  Moments moments;
  Responses responses;  // as in a Problem
  size_t count;
  double total_weight;
};

std::unique_ptr<Design> PoseDesign(const Job& job, FeatureSet features, DesignRows rows,
                                   const Design::RowAccessFactory& make_access);

// The responses of some of the job's rows, as a Problem holds them. The weights are divided by
// `total_weight`.
Responses ResponsesOf(const Job& job, std::span<const uint32_t> rows, double total_weight);

// A fit's coefficients in the user's units, with the score at the origin as one more feature.
Coefficients InUserUnits(const Job& job, const Design& design, const Fit& fit);

struct DesignOptions {
  // Keeps monomials to twice the working precision.
  bool precise = false;
  // Reserves memory for this many designs like this one. 0 reserves none.
  size_t copies = 1;
};

// `features` has one degree or count in each map. `rows` are active, and ascending.
absl::StatusOr<std::unique_ptr<Design>> BuildDesign(const Job& job, const FeatureSpec& features,
                                                    const std::vector<uint32_t>& rows,
                                                    DesignOptions options);

// Some of the rows of `whole`, with its features and coordinates.
absl::StatusOr<std::unique_ptr<Design>> RestrictDesign(const Job& job, const Design& whole,
                                                       const std::vector<uint32_t>& rows);

}  // namespace linserve
