#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/status.h"
#include "core/base/warning.h"
#include "core/data/table.h"
#include "core/data/time_zone.h"

namespace linserve {

struct ZoneChoice {
  std::shared_ptr<const TimeZone> zone;  // null for UTC, and for times without a zone
  Zoning zoning = Zoning::kUnspecified;
  std::optional<Warning> doubt;  // if the offsets fit several zones, or none
};

// The zone that a training column's calendar follows. It is the one that the spec has `declared`,
// or else the one that came with the times, or else the one that agrees with the most of their
// offsets. Rows of weight zero take no part.
absl::StatusOr<ZoneChoice> ChooseZone(const std::string& column, const Integers& times,
                                      std::span<const double> weights, const std::string& declared);

}  // namespace linserve
