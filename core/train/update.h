#pragma once

#include "core/data/table.h"
#include "core/design/context.h"
#include "core/model/model.h"

namespace linserve {

struct UpdateOptions {
  double forget = 0;  // the share of the earlier rows' weight to drop
  // Otherwise lambda falls as the rows add up, so that the penalty stays worth as many of them.
  bool keep_lambda = false;
};

// Refuses a model that cannot be updated, with the reason.
absl::Status CheckUpdate(const Model& model, const UpdateOptions& options);

// Fits the model to its earlier rows and to these, where its curvature stands in for the earlier
// ones. New levels join, and the features otherwise stay.
absl::StatusOr<Model> Update(const Model& model, const Table& table, const UpdateOptions& options,
                             const TrainContext& context = {});

}  // namespace linserve
