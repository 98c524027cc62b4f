#pragma once

#include "core/solve/problem.h"

// The memory that the solvers take, on the threads of the current arena.
namespace linserve {

// In bytes, beside the problem itself.
struct SolverMemory {
  double kept = 0;     // by a Fitter from one fit to the next, with the fit that it returned
  double running = 0;  // beside that, while it solves
};

// For a problem like this one with up to `rows` rows, as one of `copies` that are solved at once.
SolverMemory MemoryToSolve(const Problem& problem, bool penalised, double rows, double copies);

// Whether the fits of one problem, such as one-vs-all's classes, are solved one after another. Each
// then fills the cores, and has large matrices of its own.
bool FitsTakeTurns(const Problem& problem);

// Whether several problems like this one, such as folds, are solved one after another. Each then
// fills the cores, and their scores would take much memory together.
bool SolvedInTurn(const Problem& problem);

}  // namespace linserve
