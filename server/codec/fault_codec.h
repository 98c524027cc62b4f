#pragma once

#include <string>
#include <vector>

#include "core/base/fault.h"
#include "linserve/v1/fault.pb.h"

namespace linserve::server {

using RemedyMessages = google::protobuf::RepeatedPtrField<v1::Remedy>;

void EncodeRemedies(const std::vector<Remedy>& remedies, RemedyMessages* messages);
std::vector<Remedy> DecodeRemedies(const RemedyMessages& messages);

v1::Fault EncodeFault(const Fault& fault);
Fault DecodeFault(const v1::Fault& message);

// The error with the server's flag beside each limit of the core that it passed.
absl::Status WithLimitFlags(const absl::Status& status);

// The trailer grpc-status-details-bin, or nothing where it would not fit beside the message.
std::string StatusDetails(absl::StatusCode code, const std::string& message,
                          const std::vector<Fault>& faults);

}  // namespace linserve::server
