#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/base/fault.h"

namespace linserve {

// The values are those of the API's WarningReason.
enum class WarningReason {
  kNotConverged = 1,
  kSeparation,
  kDependentColumns,
  kRareClass,
  kMissingTarget,
  kTargetLeak,
  kOverfitting,
  kIdColumn,
  kRowCounter,
  kEmptyColumn,
  kFewTargetValues,
  kUnseenLevel,
  kMissingValue,
  kNotValidated,
  kNoExposure,
  kOverdispersion,
  kNotServed,
  kCurvesDidNotHelp = 30,
  kNoKnownWord,
  kMissingCode = 40,
  kWildCell,
  kSimilarLevels,
  kHeaderIsData,
  kNoBetterThanConstant,
  kOutOfRange,
  kTimeZone,
  kUninformativeLevels,
  kTotalsDiffer,
  kPlainRows,
  kNoTest,
};

// Something that did not stop the work but that the user should know.
struct Warning {
  WarningReason reason;
  std::string message;  // what happened, without the remedies
  std::vector<std::string> columns;
  std::vector<Remedy> remedies;  // such as {{"leave it out", "inputs.drop"}}
  size_t row = 0;                // counted from 1, or 0 for none
};

inline std::string Worded(const Warning& warning) {
  return Worded(warning.message, warning.remedies);
}

using Warnings = std::vector<Warning>;

}  // namespace linserve
