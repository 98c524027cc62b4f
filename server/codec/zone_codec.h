#pragma once

#include <google/protobuf/repeated_field.h>

#include "core/base/status.h"
#include "core/data/schema.h"
#include "linserve/storage/v1/features.pb.h"
#include "linserve/v1/model.pb.h"

namespace linserve::server {

// A schema's message only names its columns' zones. Their offsets are stored beside it.
using ZoneTables = google::protobuf::RepeatedPtrField<storage::v1::TimeZone>;

void EncodeZones(const Schema& inputs, ZoneTables* tables);

// Gives their zones to the `inputs` that were decoded from `schema`.
absl::Status DecodeZones(const ZoneTables& tables, const v1::Schema& schema, Schema* inputs);

}  // namespace linserve::server
