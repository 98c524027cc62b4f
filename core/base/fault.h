#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"

// Errors as data. The core says what is wrong and which field of the spec settles it, and each
// client words that field as its own flag or option:
//
//   return Refusal(FaultReason::kColumnType, "column {} holds codes", Quoted(name))
//       .In(name)
//       .Try("leave it out", "inputs.drop")
//       .Try("ask for a classifier", "task", "TASK_CLASSIFICATION");
//
// An error that no column, row or field belongs to is a plain InvalidArgument.

namespace linserve {

// The values are those of the API's FaultReason, whose comments define them.
enum class FaultReason {
  kUnspecified,
  kSpec,
  kUnknownColumn,
  kColumnType,
  kBadCell,
  kUnseenLevel,
  kModelLacks,
  kTooManyFeatures,
  kTooManyClasses,
  kTooManyLevels,
};

// One way to settle an error or a warning.
struct Remedy {
  std::string advice;  // an imperative, such as "leave it out"
  std::string field;   // a path in the API's Spec, such as "inputs.drop", or empty
  std::string value;   // as in JSON, without quotes; empty where the field takes the columns

  bool operator==(const Remedy&) const = default;
};

// Why something cannot be done.
struct Fault {
  FaultReason reason = FaultReason::kUnspecified;
  std::string cause;  // a whole statement, which names its columns and row but no remedy
  std::vector<std::string> columns;
  size_t row = 0;  // counted from 1, or 0 for none
  std::vector<Remedy> remedies;

  Fault In(std::string column) &&;
  Fault At(size_t row_number) &&;
  Fault Try(std::string advice, std::string field = "", std::string value = "") &&;

  operator absl::Status() const;  // Implicit, so that a function can return a fault.
  bool operator==(const Fault&) const = default;
};

template <typename... Args>
Fault Refusal(FaultReason reason, fmt::format_string<Args...> format, Args&&... args) {
  return {.reason = reason, .cause = fmt::format(format, std::forward<Args>(args)...)};
}

// One error for several faults, a line each. It is RESOURCE_EXHAUSTED if the first is a limit.
absl::Status StatusOf(std::span<const Fault> faults);

// The faults that an error carries. A plain error has none.
std::vector<Fault> FaultsOf(const absl::Status& status);

// The cause with its remedies, for a reader who writes specs: "...; leave it out (inputs.drop)".
std::string Worded(const std::string& cause, std::span<const Remedy> remedies);
inline std::string Worded(const Fault& fault) { return Worded(fault.cause, fault.remedies); }

// "row 12", or "a row" for 0.
std::string RowName(size_t row_number);

}  // namespace linserve
