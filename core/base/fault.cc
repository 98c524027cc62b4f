#include "core/base/fault.h"

#include <absl/strings/cord.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace linserve {
namespace {

// A status carries only bytes. Each fault is a line of escaped fields parted by tabs: reason,
// row, cause, the number of columns, the columns, and three fields for each remedy.
constexpr const char* kFaultsPayload = "linserve/faults";

std::string Packed(const Fault& fault) {
  std::vector<std::string> fields = {std::to_string(static_cast<int>(fault.reason)),
                                     std::to_string(fault.row), fault.cause,
                                     std::to_string(fault.columns.size())};
  fields.insert(fields.end(), fault.columns.begin(), fault.columns.end());
  for (const Remedy& remedy : fault.remedies) {
    fields.insert(fields.end(), {remedy.advice, remedy.field, remedy.value});
  }
  for (std::string& field : fields) field = absl::CEscape(field);
  return absl::StrJoin(fields, "\t");
}

Fault Unpacked(absl::string_view line) {
  std::vector<std::string> fields;
  for (const absl::string_view field : absl::StrSplit(line, '\t')) {
    absl::CUnescape(field, &fields.emplace_back());
  }
  const auto remedies = fields.begin() + 4 + std::stol(fields[3]);
  Fault fault{.reason = static_cast<FaultReason>(std::stoi(fields[0])),
              .cause = fields[2],
              .columns = {fields.begin() + 4, remedies},
              .row = std::stoul(fields[1])};
  for (auto field = remedies; field != fields.end(); field += 3) {
    fault.remedies.push_back({field[0], field[1], field[2]});
  }
  return fault;
}

bool IsLimit(FaultReason reason) {
  return reason == FaultReason::kTooManyFeatures || reason == FaultReason::kTooManyClasses ||
         reason == FaultReason::kTooManyLevels;
}

}  // namespace

Fault Fault::In(std::string column) && {
  columns.push_back(std::move(column));
  return std::move(*this);
}

Fault Fault::At(size_t row_number) && {
  row = row_number;
  return std::move(*this);
}

Fault Fault::Try(std::string advice, std::string field, std::string value) && {
  remedies.push_back({std::move(advice), std::move(field), std::move(value)});
  return std::move(*this);
}

Fault::operator absl::Status() const { return StatusOf({this, 1}); }

absl::Status StatusOf(std::span<const Fault> faults) {
  if (faults.empty()) return absl::OkStatus();
  std::vector<std::string> lines;
  std::vector<std::string> packed;
  for (const Fault& fault : faults) {
    lines.push_back(Worded(fault));
    packed.push_back(Packed(fault));
  }
  absl::Status status(IsLimit(faults[0].reason) ? absl::StatusCode::kResourceExhausted
                                                : absl::StatusCode::kInvalidArgument,
                      absl::StrJoin(lines, "\n"));
  status.SetPayload(kFaultsPayload, absl::Cord(absl::StrJoin(packed, "\n")));
  return status;
}

std::vector<Fault> FaultsOf(const absl::Status& status) {
  std::vector<Fault> faults;
  const std::string payload(status.GetPayload(kFaultsPayload).value_or(absl::Cord()));
  for (const absl::string_view line : absl::StrSplit(payload, '\n', absl::SkipEmpty())) {
    faults.push_back(Unpacked(line));
  }
  return faults;
}

std::string Worded(const std::string& cause, std::span<const Remedy> remedies) {
  std::string text = cause;
  for (size_t i = 0; i < remedies.size(); ++i) {
    const Remedy& remedy = remedies[i];
    text += (i == 0 ? "; " : i + 1 < remedies.size() ? ", " : " or ") + remedy.advice;
    if (remedy.field.empty()) continue;
    text += fmt::format(" ({}{}{})", remedy.field, remedy.value.empty() ? "" : ": ", remedy.value);
  }
  return text;
}

std::string RowName(size_t row_number) {
  return row_number == 0 ? "a row" : fmt::format("row {}", row_number);
}

}  // namespace linserve
