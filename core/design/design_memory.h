#pragma once

#include "core/design/job.h"
#include "core/features/feature_set.h"
#include "core/solve/solver_memory.h"

// The memory that the steps around a solver take, in bytes.
namespace linserve {

// Softmax has standard errors for no more than these. Its joint Hessian then takes 32 MB, and about
// a second to invert.
inline constexpr Index kMostSoftmaxCoefficients = 2048;

// The search for inputs that the residuals' size follows reads no more cells than these.
inline constexpr double kMostSpreadCells = 400'000;

// A design with these features, apart from its solver. `running` is needed while it is built.
SolverMemory MemoryToPose(const Job& job, const FeatureSet& features, FeatureForm form);

// The solver of a problem like this one, at any of the job's lambdas and on up to all of its rows,
// as one of `copies` that are solved at once.
SolverMemory MemoryToFit(const Job& job, const Problem& problem, double copies = 1);

// The same with a copy of the problem, for some of its rows.
SolverMemory MemoryToRefit(const Job& job, const Problem& problem);

// What follows the fit, beside its design: the diagnostics, the model and its drift baseline.
double BytesAfterFit(const Job& job, const FeatureSet& features, const Problem& problem);

// Of those, the drift baseline's.
double BaselineBytes(const Job& job, const FeatureSet& features);

// The model, and the message and the file that it is encoded to.
double BytesToEncode(const Model& model);

}  // namespace linserve
