#pragma once

#include "core/design/job.h"
#include "core/distributed/cluster.h"

// Automatic features for rows on a cluster. A sample chooses the terms, and all rows then fit them.
namespace linserve {

// The share of the rows that gives about `most_rows`, or fewer where they are very wide.
double SampleShare(const PassSum& survey, size_t most_rows);

struct SampleFit {
  Model model;
  Table inputs;  // the model's, without rows
};
absl::StatusOr<SampleFit> TrainOnSample(const Spec& spec, Cluster& cluster, double share,
                                        const TrainContext& context);

// Makes the survey's data read the rows as the sample's model does, with its link. Where that is
// the plain model, it only turns automatic features off.
absl::Status TakeChoicesOfSample(const SampleFit& sample, TrainingData& data);

// Fits every value of the sample's terms, with the levels that the sample lacked. The sample's fit
// is the prior, and the other rows update it.
absl::StatusOr<Model> RefitTerms(Job& job, Cluster& cluster, const Model& of_sample, double share);

}  // namespace linserve
