#pragma once

#include <string>

#include "linserve/v1/comparison.pb.h"

namespace linserve::cli {

// "better", "tie" or "worse", or empty where nothing was compared.
std::string VerdictName(v1::Verdict verdict);

// The two errors, their difference, the verdict, and what changed.
void PrintComparison(const v1::CompareResponse& response);

}  // namespace linserve::cli
