#pragma once

#include "core/data/schema.h"
#include "core/data/table.h"
#include "core/model/model.h"
#include "inference/inference.pb.h"
#include "server/codec/table_limits.h"

namespace linserve::server {

// The rows of a request: a tensor for each column by name or, where all of the schema's columns are
// numbers, one [rows, columns] tensor in the schema's order, if training gave it one.
absl::StatusOr<Table> DecodeInputs(const inference::ModelInferRequest& request, const Model& model,
                                   const TableLimits& limits);

void DescribeInputs(const Schema& schema, inference::ModelMetadataResponse* metadata);

}  // namespace linserve::server
