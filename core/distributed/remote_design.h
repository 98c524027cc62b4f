#pragma once

#include <memory>

#include "core/design/design.h"
#include "core/distributed/cluster.h"

namespace linserve {

// A design whose rows are on the workers of a cluster.
struct RemoteDesign {
  std::unique_ptr<Design> design;
  Pass pass;  // with the members that all of the design's passes share
};

// The range of draws that one fold holds out.
struct HeldOut {
  double from = 0;
  double to = 0;
};

// The pass that sums what the maps of `features` need to know of the rows.
Pass SummaryPass(const Job& job, const FeatureSpec& features, HeldOut held_out);

// The second pass of BuildRemoteDesign, for a summary pass that has been given its fitted features.
absl::StatusOr<RemoteDesign> PoseRemoteDesign(const Job& job, Cluster& cluster, Pass pass,
                                              size_t copies);

// BuildDesign in two passes, for a job whose data came from ReadSurvey. It reserves memory for
// `copies` like it.
absl::StatusOr<RemoteDesign> BuildRemoteDesign(const Job& job, Cluster& cluster,
                                               const FeatureSpec& features, HeldOut held_out,
                                               size_t copies);

}  // namespace linserve
