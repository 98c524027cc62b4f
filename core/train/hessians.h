#pragma once

#include <optional>
#include <vector>

#include "core/design/design.h"

// The curvature that a model keeps for updates: how it is summed, stored and carried over.
namespace linserve {

// A Curvature's blocks as matrices, in the form that PastLoss takes.
struct Hessians {
  bool whole = false;
  std::vector<Matrix> blocks;

  // Empty blocks of the form that so many columns and outputs leave room for.
  static Hessians FormFor(const Job& job, Index width);
  static Hessians Of(const Curvature& curvature, Index width);
  void Store(Curvature& curvature) const;

  // Adds X'CX, for the curvature C of the loss at the scores. A whole block reads about
  // `most_rows`.
  void Add(const DesignMatrix& x, const Family& family, const Responses& responses,
           const Matrix& scores, Index most_rows);
  // Moves column j to `places[j]` of as many as `ratios` has. A column u then becomes
  // ratio * u + shift, where a shift needs an intercept.
  void Move(const std::vector<Index>& places, const Vector& ratios, const Vector& shifts);
  // Keeps no more than the form has room for.
  void ReduceTo(const Hessians& form);
};

// The reason that no model of this spec can be updated, if there is one.
std::optional<std::string> WhyNeverUpdated(const Spec& spec);

// These give a finished model its curvature, unless it can never be updated.
absl::Status AddCurvature(const Job& job, Design& design, const Fit& fit, Model& model);
absl::Status AddCurvatureOfTables(const Job& job, Model& model);

}  // namespace linserve
