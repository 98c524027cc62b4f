#include "server/resources/busy.h"

#include <absl/strings/cord.h>

namespace linserve::server {
namespace {

constexpr const char* kBusyMark = "linserve/busy";

}  // namespace

absl::Status Busy(std::string_view cause) {
  absl::Status status = ResourceExhausted("{}; try again later", cause);
  status.SetPayload(kBusyMark, absl::Cord());
  return status;
}

bool IsBusy(const absl::Status& status) { return status.GetPayload(kBusyMark).has_value(); }

}  // namespace linserve::server
