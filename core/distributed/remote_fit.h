#pragma once

#include "core/distributed/remote_design.h"
#include "core/train/final_fit.h"

namespace linserve {

// FitChoice for a design of all the rows on a cluster. `solve` is as in FinalFitSteps.
absl::StatusOr<Model> FitRemoteChoice(const Job& job, Cluster& cluster, Choice choice,
                                      RemoteDesign whole,
                                      decltype(FinalFitSteps::solve) solve = {});

}  // namespace linserve
