#pragma once

#include <memory>

#include "core/train/update.h"
#include "linserve/v1/training.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"

namespace linserve::server {

// The version that a request updates, with the curvature that a served one does not hold.
struct UpdateSource {
  // Refuses a version that cannot be updated, and a request that would change its spec.
  static absl::StatusOr<std::unique_ptr<UpdateSource>> Open(Backend& backend, Call& call,
                                                            const v1::TrainRequest& request);
  explicit UpdateSource(MemoryBudget& budget) : memory(budget, "the model to update") {}

  // What the new version records before its own notes are added.
  Provenance Inheritance() const;

  MemoryBudget::Reservation memory;
  VersionPtr version;
  Model model;
  UpdateOptions options;
};

}  // namespace linserve::server
