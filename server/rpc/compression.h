#pragma once

#include <cstddef>
#include <string>

#include <grpcpp/support/byte_buffer.h>

#include "core/base/status.h"

namespace linserve::server {

// gRPC inflates a message whole before it looks at the size, so a megabyte could take a gigabyte.
// The server has it pass compressed messages on as they came, and inflates them here.

bool IsCompressed(const grpc::ByteBuffer& bytes);

// Stops as soon as the message passes `most_bytes`.
absl::StatusOr<std::string> Inflate(const grpc::ByteBuffer& bytes, size_t most_bytes);

}  // namespace linserve::server
