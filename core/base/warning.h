#pragma once

#include <string>
#include <vector>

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
};

// Something that did not stop the work but that the user should know.
struct Warning {
  WarningReason reason;
  std::string message;
  std::vector<std::string> columns;
};

using Warnings = std::vector<Warning>;

}  // namespace linserve
