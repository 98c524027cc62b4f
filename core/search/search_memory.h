#pragma once

#include <cstddef>

#include "core/design/job.h"
#include "core/smooth/smooth_term.h"

namespace linserve::gam {

// What a search keeps of a variable, whatever its rows.
inline constexpr double kBytesOfVariable = 3000;

// The size of a search for terms, as far as its memory depends on it.
struct SearchSize {
  double rows = 0;
  double variables = 0;
  double margins = 0;
  double kept_maps = 0;
  double coordinates = 0;
  double largest_term = 0;
  double squares = 0;  // the sum of size^2 over the terms that are solved directly

  void AddTerm(double size, bool solved_directly);
};

// With the table model that is written from the search.
double SearchBytes(const Job& job, const SearchSize& size);

// The curves that a search on all of the job's rows would start with, judged from the schema and a
// sample. It lets a search that cannot fit be refused before the plain model is validated.
SearchSize ExpectedSize(const Job& job);

}  // namespace linserve::gam
