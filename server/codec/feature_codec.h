#pragma once

#include "core/base/status.h"
#include "core/features/feature_set.h"
#include "linserve/storage/v1/features.pb.h"

namespace linserve::server {

void EncodeFeatures(const FeatureSet& features, storage::v1::FeatureSet* message);

// The result must pass FeatureSet::Check, as part of Model::Check, before it is used.
absl::StatusOr<FeatureSet> DecodeFeatures(const storage::v1::FeatureSet& message,
                                          const Schema& schema);

}  // namespace linserve::server
