#include "server/codec/fault_codec.h"

#include <algorithm>
#include <map>

#include "server/codec/repeated.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {
namespace {

constexpr size_t kLongestFaultText = 2000;
// gRPC's clients drop trailers above 8 KiB. The rest is for their names and the request's id.
constexpr size_t kTrailerBytes = 7500;

}  // namespace

void EncodeRemedies(const std::vector<Remedy>& remedies, RemedyMessages* messages) {
  for (const Remedy& remedy : remedies) {
    v1::Remedy* message = messages->Add();
    message->set_advice(Shortened(remedy.advice, kLongestFaultText));
    message->set_field(remedy.field);
    message->set_value(Shortened(remedy.value, kLongestFaultText));
  }
}

std::vector<Remedy> DecodeRemedies(const RemedyMessages& messages) {
  std::vector<Remedy> remedies;
  for (const v1::Remedy& message : messages) {
    remedies.push_back({message.advice(), message.field(), message.value()});
  }
  return remedies;
}

v1::Fault EncodeFault(const Fault& fault) {
  v1::Fault message;
  message.set_reason(static_cast<v1::FaultReason>(fault.reason));
  message.set_cause(Shortened(fault.cause, kLongestFaultText));
  for (const std::string& column : fault.columns) {
    message.add_columns(Shortened(column, kLongestFaultText));
  }
  message.set_row(fault.row);
  EncodeRemedies(fault.remedies, message.mutable_remedies());
  return message;
}

Fault DecodeFault(const v1::Fault& message) {
  return {.reason = static_cast<FaultReason>(message.reason()),
          .cause = message.cause(),
          .columns = ToVector(message.columns()),
          .row = message.row(),
          .remedies = DecodeRemedies(message.remedies())};
}

absl::Status WithLimitFlags(const absl::Status& status) {
  std::vector<Fault> faults = FaultsOf(status);
  if (faults.empty()) return status;
  const std::map<FaultReason, const char*> flags = {
      {FaultReason::kTooManyFeatures, " (--max-features)"},
      {FaultReason::kTooManyClasses, " (--max-classes)"},
      {FaultReason::kTooManyLevels, " (--max-levels)"}};
  for (Fault& fault : faults) {
    if (flags.contains(fault.reason)) fault.cause += flags.at(fault.reason);
  }
  return StatusOf(faults);
}

std::string StatusDetails(absl::StatusCode code, const std::string& message,
                          const std::vector<Fault>& faults) {
  if (faults.empty()) return "";
  v1::ErrorStatus status;
  status.set_code(static_cast<int>(code));
  status.set_message(message);
  for (const Fault& fault : faults) {
    v1::ErrorDetail* detail = status.add_details();
    detail->set_type_url("type.googleapis.com/linserve.v1.Fault");
    detail->set_value(EncodeFault(fault).SerializeAsString());
  }
  // The message travels percent-encoded, and the details in base 64.
  const size_t escaped =
      std::ranges::count_if(message, [](char c) { return c < ' ' || c > '~' || c == '%'; });
  const auto fits = [&] {
    return message.size() + 2 * escaped + status.ByteSizeLong() * 4 / 3 <= kTrailerBytes;
  };
  if (!fits()) status.clear_message();  // the faults say the same
  return fits() ? status.SerializeAsString() : "";
}

}  // namespace linserve::server
