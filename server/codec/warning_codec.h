#pragma once

#include <string>
#include <string_view>

#include "core/base/warning.h"
#include "linserve/v1/warning.pb.h"

namespace linserve::server {

using WarningMessages = google::protobuf::RepeatedPtrField<v1::Warning>;

void EncodeWarnings(const Warnings& warnings, WarningMessages* messages);
Warnings DecodeWarnings(const WarningMessages& messages);

bool IsUtf8(std::string_view text);

// Valid UTF-8 of at most `bytes`. Longer text loses its middle, since a message tends to begin with
// the cause and end with the cure.
std::string Shortened(std::string_view text, size_t bytes);

}  // namespace linserve::server
