#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/drift/drift.h"
#include "linserve/storage/v1/drift.pb.h"
#include "linserve/v1/drift.pb.h"
#include "server/codec/field_copy.h"

namespace linserve::server {

// Model::Check judges the result.
void CopyFields(FieldCopy copy, DriftBaseline& own);

std::string EncodeDriftCounts(const DriftCounts& counts);
// Nothing, unless the bytes hold sound counts for this model.
std::optional<DriftCounts> DecodeDriftCounts(std::string_view bytes, const Model& model);

// All but the version and what only traffic has.
void EncodeDrift(const Model& model, const Drift& drift, v1::Drift* message);

}  // namespace linserve::server
