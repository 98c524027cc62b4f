#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/features/axis.h"
#include "core/features/derived.h"
#include "core/linalg/matrix.h"

namespace linserve::gam {

// A term that the search has fitted, as a table of values on the scale of the job's scores.
struct FittedTable {
  std::vector<uint32_t> variables;  // one for each axis, rising; none where it is derived
  // A ratio or a weighted sum, which its only axis reads.
  std::optional<Derivation> derivation;
  std::string derived_name;
  std::vector<Axis> axes;
  // For each axis of bins: below each edge, where a slope starts if the step must become one.
  std::vector<std::vector<double>> ramps;
  Matrix values;                    // cells x outputs, with a mean of zero over the rows
  Matrix errors;                    // the same for a smooth curve's band, or empty
  double strength = 0;              // as its smooth term had it
  std::vector<double> percentiles;  // for the curve of a number: of its rows, rising

  bool is_curve() const { return variables.size() == 1; }
};

// A model as the search builds it. Such models can be scaled and added, and so averaged.
struct TermSum {
  struct Kept {
    Vector centers;
    Matrix coefficients;
  };

  // (1 - share) * a + share * b. It keeps every curve, and the other tables that are not zero.
  static TermSum Mix(TermSum a, TermSum b, double share);

  void Scale(double factor);
  // Adds a table. Where there is one over the same variables, it gets the slots of both.
  void Add(FittedTable table);
  size_t terms() const { return tables.size() + kept.size(); }
  // The variables that have a curve, with the strongest first.
  std::vector<uint32_t> StrongestVariables() const;

  Vector intercepts;
  std::vector<FittedTable> tables;
  std::vector<Kept> kept;  // one for each of the layout's kept maps
};

// Writes a table's values on other slots of its axis `a`. It loses nothing if those are finer.
void Refine(FittedTable& table, size_t a, const Axis& finer);

bool SameSlots(const Axis& a, const Axis& b);

}  // namespace linserve::gam
