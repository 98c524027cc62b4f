#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/features/feature_set.h"
#include "core/linalg/moments.h"
#include "core/solve/fitter.h"
#include "core/solve/problem.h"
#include "core/train/job.h"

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

// Feature maps fitted to some rows, and the problem that those rows then pose.
struct Design {
  Design(FeatureSet fitted, Coordinates solver_coordinates, Problem posed, double total)
      : features(std::move(fitted)),
        coordinates(std::move(solver_coordinates)),
        problem(std::move(posed)),
        total_weight(total) {}
  Design(const Design&) = delete;

  FeatureSet features;
  Coordinates coordinates;
  Problem problem;
  double total_weight;
  Fitter fitter{problem};
};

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

}  // namespace linserve
