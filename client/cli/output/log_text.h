#pragma once

#include <string>

#include "linserve/v1/live.pb.h"

namespace linserve::cli {

// Whether the log runs, its limits, and what it holds.
void PrintLogState(const std::string& name, const v1::PredictionLog& log);

// The live error by day, beside validation's.
void PrintLogDays(const google::protobuf::RepeatedPtrField<v1::LogDay>& days);

}  // namespace linserve::cli
